//! Galley's answers to commands, and the issues that it opens.

use super::markdown::{code, text};
pub use super::status::LEFT_ALONE;
use super::status::{Links, status, status_without_record};
use super::{marker, spend};
use crate::contract::Mistake;
use crate::ids::PullNumber;
use crate::input::Problem;
use crate::task::TaskState;
use crate::text::fenced;
use crate::trace::Usage;

pub const HELP: &str = "\
Start a line with one of these, on the issue or its pull request:

| Command | What Galley does |
| --- | --- |
| `/galley retry [request]` | Starts or goes on, with fresh limits. A request becomes a criterion |
| `/galley ask QUESTION` | Answers from the code and the discussion, and changes nothing |
| `/galley allow PATH...` | Lets this task change these protected paths, and goes on |
| `/galley plan [request]` | Posts a plan and waits. With a request, it revises the plan |
| `/galley approve` | Freezes the plan, and starts |
| `/galley restart` | Starts again from the base, and reads the issue afresh |
| `/galley review` | On any pull request: runs the gates, and posts one review |
| `/galley fix [request]` | On a pull request from this repository: adds commits that mend it |
| `/galley stop` | Stops, and keeps the work |
| `/galley status` | Says how things stand |
| `/galley learn` | Proposes standards from what the reviews found, in a pull request of its own |
";
pub const ISSUE_CLOSED: &str = "The issue is closed. Reopen it first.";
pub const NOTHING_TO_LEARN_FROM: &str = "Galley has no record of this issue, as it keeps none once an issue is closed. \
    Comment `/galley learn` on the pull request instead.";
pub const NAME_PATHS: &str =
    "Name the paths on the same line, as in `/galley allow .github/dependabot.yml`.";
pub const OWN_FOLDER_STAYS_CLOSED: &str = "`.galley` stays closed to every task, since it holds the rules that judge the task. Change it yourself.";
pub const TOKEN_CHANGES_NO_WORKFLOW: &str = "Neither `GITHUB_TOKEN` nor Galley's token as an App can push a change to a workflow. \
    Make that change yourself, or pass a `github_token` that may write workflows.";
const JUST_STARTING: &str = "Galley is just starting on this.";
const NOT_STARTED: &str = "Galley has not worked on this. Comment `/galley retry` to start.";
/// The reason with which a job ends that had only to answer.
pub const ANSWERED: &str = "The command is answered.";

/// The table of commands, after what was wrong with the one that was given.
pub fn help(mistake: Option<&Mistake>) -> String {
    match mistake {
        None => HELP.into(),
        Some(Mistake::UnknownWord(word)) => format!("Galley has no command {}. {HELP}", code(word)),
        Some(Mistake::NoQuestion) => "The question is missing. Write it after the command, as in `/galley ask Why is this cached?`".into(),
    }
}

pub fn not_a_path(problem: &Problem) -> String {
    text(
        &format!(
            "Nothing is allowed, since {}. {}",
            problem.cause, problem.fix
        ),
        2000,
    )
}

/// An agent's `reply` to a question.
pub fn explanation(reply: &str, spent: Usage) -> String {
    let cost = spend::cost(spent);
    format!(
        "{}\n\n---\nA model read the code, and ran nothing · {cost}\n",
        text(reply, 20_000)
    )
}

pub fn no_answer(reason: &str) -> String {
    format!(
        "Galley could not answer. {} Ask again once that is mended.",
        text(reason, 2000)
    )
}

pub fn standards_proposed(pull: PullNumber) -> String {
    format!("Galley proposes changes to the standards in #{pull}.")
}

pub fn retrospective_failed(reason: &str) -> String {
    format!(
        "Galley could not hold the retrospective. {}",
        text(reason, 2000)
    )
}

/// The answer to `/galley status`: the status comment as it would be now.
pub fn standing(state: &TaskState, links: &Links) -> String {
    let status = match (&state.record, &state.early_end) {
        (Some(record), _) => status(record, links),
        (None, Some(ending)) => status_without_record(ending, links),
        (None, None) if state.holder.is_some() => return JUST_STARTING.into(),
        (None, None) => return NOT_STARTED.into(),
    };
    // With its marker, the answer could be taken for the status comment itself.
    let body = status.body.trim_start_matches(marker::STATUS);
    body.trim_start().to_owned()
}

/// The body of the issue for the recurring `task` in the file `path`.
pub fn recurring_issue(path: &str, task: &str) -> String {
    format!(
        "Galley opened this on the schedule in {}.\n\n{}\n",
        code(path),
        fenced(task, "yaml")
    )
}
