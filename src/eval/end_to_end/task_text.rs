//! The words of a case's task: from commits' messages, and with the names that its tests need.

use super::case::CaseTask;
use crate::gates::held_out::NewName;
use crate::ids::IssueNumber;
use crate::text::{backticks, compiled};

/// The task that a commit's `message` tells of. `of_branch` are the messages of the commits that it merged.
pub fn from_messages(message: &str, of_branch: &[&str]) -> CaseTask {
    let mut parts: Vec<String> = Vec::new();
    for message in [message].iter().chain(of_branch) {
        let part = without_bookkeeping(message);
        if !part.is_empty() && !parts.contains(&part) {
            parts.push(part);
        }
    }
    let text = parts.join("\n\n");
    let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
    CaseTask {
        title: title.trim().to_owned(),
        body: body.trim().to_owned(),
    }
}

/// A message without what git and GitHub add: the line of a merge, the numbers of issues, and people's names.
fn without_bookkeeping(message: &str) -> String {
    let bookkeeping = compiled!(
        r"(?mx) \A Merge\ (pull\ request|(remote-tracking\ )?branch|tag|commit)\b .* $
              | ^ (?i: [a-z-]+-by | change-id ) : \ .* $
              | ^ \(cherry\ picked\ from .* $
              | ^ (?i: close[sd]? | fix(e[sd])? | resolve[sd]? ) :? \ \#[0-9]+ \.? $
              | ^ -{9} $
              | \ \(\#[0-9]+\) $"
    );
    let text = message.replace("\r\n", "\n");
    let text = bookkeeping.replace_all(&text, "");
    compiled!(r"\n{3,}")
        .replace_all(text.trim(), "\n\n")
        .into_owned()
}

/// The issues that `message` closes, by GitHub's keywords.
pub fn closed_issues(message: &str) -> Vec<IssueNumber> {
    let keyword = compiled!(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#([0-9]+)\b");
    let numbers = keyword.captures_iter(message);
    numbers
        .filter_map(|found| Some(IssueNumber(found[1].parse().ok()?)))
        .collect()
}

/// `body`, followed by the `names` that the work has to use.
pub fn with_names(body: &str, names: &[NewName]) -> String {
    if names.is_empty() {
        return body.to_owned();
    }
    let mut text = format!(
        "{body}\n\n## Names to use\n\nOther code will rely on these, exactly as they are spelt:\n"
    );
    for new in names {
        let place = match &new.owner {
            Some(owner) => format!("{} of {}", span(owner), span(&new.path)),
            None => span(&new.path),
        };
        text += &match &new.signature {
            Some(signature) => format!("\n- {} in {place}: {}", span(&new.name), span(signature)),
            None if new.name == new.path => format!("\n- the new file {place}"),
            None => format!("\n- {} in {place}", span(&new.name)),
        };
    }
    text.trim_start().to_owned()
}

fn span(text: &str) -> String {
    let mark = backticks(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{mark}{padding}{text}{padding}{mark}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_is_told_by_its_title_and_its_branch_and_a_squash_loses_its_number() {
        let branch = [
            "Cut long slugs",
            "Keep whole words\n\nSigned-off-by: A <a@example.com>",
        ];
        let merge = from_messages("Merge pull request #7 from a/b\n\nCut long slugs", &branch);
        let squash = from_messages("Cut long slugs (#7)\n\nKeep whole words\n\nCloses #3", &[]);
        assert_eq!(merge.title, "Cut long slugs");
        assert_eq!(merge.body, "Keep whole words");
        assert_eq!(squash, merge);
    }

    #[test]
    fn only_a_closing_keyword_names_the_issue() {
        let message = "Cut slugs (#7)\n\nSee #1. Fixes #2, closes: #3, prefixes #4, fixes a/b#5";
        assert_eq!(closed_issues(message), [IssueNumber(2), IssueNumber(3)]);
    }
}
