//! Galley's answers to commands on somebody else's pull request.

pub const NOT_STARTED: &str = "This pull request is not Galley's. Comment `/galley review` for a review of it, \
    or `/galley fix` and what you want for commits on its branch.";
pub const CLOSED: &str = "The pull request is closed. Reopen it first.";
pub const NO_FIX_FOR_A_FORK: &str = "Galley never pushes to a fork. It can review this with `/galley review`. \
    For a fix, bring the commits to a branch of this repository.";
pub const NO_FIX_FOR_THE_DEFAULT_BRANCH: &str =
    "This pull request comes from the default branch, and Galley never pushes to that.";
pub const PUSHED_SINCE: &str = "Something was pushed after this command, so Galley ran nothing. \
    Look at the pull request as it is now, and give the command again.";
pub const NO_PULL_REQUEST: &str =
    "Only a pull request can be reviewed. Comment `/galley review` there.";
pub const FIXING: &str = "Galley is mending this pull request, and reviews it as part of that. To end that, comment `/galley stop`.";
