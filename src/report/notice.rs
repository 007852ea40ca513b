//! What the user is told when GitHub refuses a write that the work does not depend on.

use super::markdown::line;

/// GitHub's limit for a comment.
const MAX_COMMENT_CHARS: usize = 65_536;

/// A write that good work does not depend on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Courtesy {
    MarkReady,
    MarkDraft,
    ResolveThreads,
    ReplyInThreads,
    AskReviewers,
    /// The label that starts Galley, on an issue that was started by a command.
    AddLabel,
    SetStateLabel,
    StartCi,
}

/// What was left undone and what to do about it, as plain text. `reason` is GitHub's.
pub fn notice(courtesy: Courtesy, reason: &str) -> String {
    let (undone, remedy) = match courtesy {
        Courtesy::MarkReady => (
            "The pull request is accepted, but could not be marked as ready",
            "Click \"Ready for review\" on it. Galley needs `contents: write` and `pull-requests: write` for that.",
        ),
        Courtesy::MarkDraft => (
            "The pull request could not be made a draft again",
            "Do not merge it until `galley/verdict` passes, or click \"Convert to draft\" on it.",
        ),
        Courtesy::ResolveThreads => (
            "The threads of mended findings could not be resolved",
            "Resolve them yourself. Galley needs `contents: write` and `pull-requests: write` for that.",
        ),
        Courtesy::ReplyInThreads => (
            "The executor's replies could not be posted in their threads",
            "They are in the run's evidence. Galley needs `pull-requests: write` for that.",
        ),
        Courtesy::AskReviewers => (
            "Some of `pr.reviewers` could not be asked",
            "Ask them yourself. Each needs access to the repository, and a team needs a token that can see teams.",
        ),
        Courtesy::AddLabel => (
            "The label that starts Galley could not be added",
            "Add it yourself, or the schedule will not resume this task.",
        ),
        Courtesy::SetStateLabel => (
            "The issue's `galley:` label could not be set",
            "Go by this comment instead. Galley needs `issues: write` for that.",
        ),
        Courtesy::StartCi => (
            "CI does not start by itself on Galley's commits",
            "Approve the waiting workflow runs, or close and reopen the pull request. If Galley signs in as a GitHub App, they do start.",
        ),
    };
    format!("{undone} ({}). {remedy}", reason.trim_end_matches('.'))
}

/// The status comment `body`, followed by as many of `notices` as fit.
pub fn with_notices<'a>(body: &str, notices: impl Iterator<Item = &'a str>) -> String {
    let mut body = body.to_owned();
    for notice in notices {
        let alert = format!("\n> [!WARNING]\n> {}\n", line(notice, 1000));
        if body.chars().count() + alert.chars().count() <= MAX_COMMENT_CHARS {
            body += &alert;
        }
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notice_says_what_to_do() {
        let courtesies = [
            Courtesy::MarkReady,
            Courtesy::MarkDraft,
            Courtesy::ResolveThreads,
            Courtesy::AskReviewers,
            Courtesy::AddLabel,
            Courtesy::SetStateLabel,
        ];
        let notices = courtesies.map(|courtesy| notice(courtesy, "No <b>."));
        let body = with_notices("Done.\n", notices.iter().map(String::as_str));
        insta::assert_snapshot!(body, @r#"
        Done.

        > [!WARNING]
        > The pull request is accepted, but could not be marked as ready (No \<b>). Click "Ready for review" on it. Galley needs `contents: write` and `pull-requests: write` for that.

        > [!WARNING]
        > The pull request could not be made a draft again (No \<b>). Do not merge it until `galley/verdict` passes, or click "Convert to draft" on it.

        > [!WARNING]
        > The threads of mended findings could not be resolved (No \<b>). Resolve them yourself. Galley needs `contents: write` and `pull-requests: write` for that.

        > [!WARNING]
        > Some of `pr.reviewers` could not be asked (No \<b>). Ask them yourself. Each needs access to the repository, and a team needs a token that can see teams.

        > [!WARNING]
        > The label that starts Galley could not be added (No \<b>). Add it yourself, or the schedule will not resume this task.

        > [!WARNING]
        > The issue's `galley:` label could not be set (No \<b>). Go by this comment instead. Galley needs `issues: write` for that.
        "#);
    }

    #[test]
    fn a_notice_never_takes_a_comment_over_githubs_limit() {
        let full = "x".repeat(MAX_COMMENT_CHARS - 5);
        assert_eq!(with_notices(&full, ["Look"].into_iter()), full);
    }
}
