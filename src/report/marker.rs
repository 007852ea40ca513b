//! The hidden comments at the start of what Galley posts, by which it finds its own words again.
//!
//! Anyone can copy a marker, so one counts only in a post that Galley's own token wrote.

use crate::task::PlanId;

/// The start of every marker. It also keeps Galley from taking its own words for a command.
pub const START: &str = "<!-- galley:";
/// The marker of an issue's status comment.
pub const STATUS: &str = "<!-- galley:status -->";
/// In a description, the sign that Galley waits for an answer. A workflow can tell by it that a comment may be one.
pub const QUESTION: &str = "<!-- galley:question -->";
const END: &str = " -->";

/// The start of a status comment that shows the plan `id`.
pub fn status_with_plan(id: &PlanId) -> String {
    format!("{STATUS}\n{START}{}{END}", id.0)
}

/// The marker of the issue for part `number` of the plan `id`.
pub fn part(id: &PlanId, number: usize) -> String {
    format!("{START}{}:part-{number}{END}", id.0)
}

/// The marker of the answer to the command `id`.
pub fn answer(id: &str) -> String {
    format!("{START}answer:{id}{END}")
}

/// The marker of a reply in a thread. `occasion` names what it replies to.
pub fn reply(occasion: &str) -> String {
    format!("{START}reply:{occasion}{END}")
}

/// The marker of the review of attempt `number`. `nonce` tells a task's restarts apart.
pub fn review(nonce: &str, number: usize) -> String {
    format!("{START}{nonce}:review-{number}{END}")
}

/// The marker of the thread about the finding `id`.
pub fn finding(nonce: &str, id: &str) -> String {
    format!("{START}{nonce}:{id}{END}")
}

/// The id of the finding that an inline comment of Galley's is about.
pub fn finding_in(comment: &str) -> Option<&str> {
    let (content, _) = comment.strip_prefix(START)?.split_once(END)?;
    content.rsplit(':').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Posts on GitHub outlive a version of Galley.
    #[test]
    fn markers_keep_their_form() {
        let all = [
            answer("comment-7"),
            review("0a1b", 2),
            finding("0a1b", "F1"),
        ];
        insta::assert_snapshot!(all.join("\n"), @r"
        <!-- galley:answer:comment-7 -->
        <!-- galley:0a1b:review-2 -->
        <!-- galley:0a1b:F1 -->
        ");
        assert_eq!(finding_in(&format!("{}\nText", all[2])), Some("F1"));
    }
}
