//! Everything that Galley says to people, rendered from the record. Nothing here does I/O.
//!
//! Text from users, agents and tests goes through [`markdown`], so that it stays text.

pub mod answers;
mod blind_spots;
mod check_faults;
pub mod contribution_answers;
mod contribution_review;
mod criteria;
mod description;
mod failures;
mod finding_tests;
mod fix;
mod gate_results;
mod gate_words;
pub mod html;
mod left_out;
pub mod markdown;
pub mod marker;
mod notice;
pub mod plan;
mod pull;
mod pull_text;
mod rescues;
mod review;
mod sandbox_faults;
pub mod self_check;
mod series;
mod spend;
mod status;
mod survivors;
pub mod task_file;
mod template;
#[cfg(test)]
mod tests;
mod thread_replies;
#[cfg(test)]
mod writing_tests;

pub use contribution_review::latest_review;
pub use failures::{Audience, broken_base, failure, waiver};
pub use finding_tests::{test_flaw, test_flaws};
pub use gate_results::verification;
pub use left_out::left_out;
pub use notice::{Courtesy, notice, with_notices};
pub use pull::{CommitState, PullRequest, commit_message, pull_request};
pub use pull_text::PullText;
pub use review::{InlineComment, PostedReview};
pub use sandbox_faults::sandbox_fault;
pub use series::{PartText, part_issue};
pub use spend::cost;
pub use status::{
    LABELS, Links, NEEDS_INPUT_LABEL, Status, status, status_without_record, step_summary,
};
pub use survivors::{mutated_code, mutation};
pub use thread_replies::{PostedReply, ThreadStart};
