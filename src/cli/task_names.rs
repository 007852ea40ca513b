//! Gives each local task a name of its own, which its branch and its state are named after.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::queue::Entry;
use crate::contract::Task;
use crate::input::InvalidInput;
use crate::task::TaskText;
use crate::text::one_line;

/// How much of a title goes into a name.
const MAX_SLUG_CHARS: usize = 50;

/// The names that are in use in a repository.
#[derive(Default)]
pub struct TaskNames {
    stored: Vec<(String, Identity)>,
    /// Those that this command has given out.
    assigned: Vec<(String, Identity)>,
}

/// What tells one task from another.
struct Identity {
    /// In lower case, and whole where the task's own is cut.
    title: String,
    goal: String,
    background: String,
    /// `None` if the file is gone, or the task never had one.
    file: Option<PathBuf>,
}

impl TaskNames {
    /// The names of the tasks that earlier runs stored.
    pub fn of(entries: &[Entry]) -> Self {
        let mut names = Self::default();
        for entry in entries {
            if let Some(text) = entry.text() {
                names.remember(&entry.name, text);
            }
        }
        names
    }

    /// Notes a task that an earlier run stored. It keeps its name, whatever rule made that.
    fn remember(&mut self, name: &str, text: &TaskText) {
        if let Ok(identity) = Identity::of(text) {
            self.stored.push((name.to_owned(), identity));
        }
    }

    /// The name of the stored task that `text` is, or else a new name.
    pub fn assign(&mut self, text: &TaskText) -> Result<String> {
        let identity = Identity::of(text)?;
        if let Some((name, _)) = self
            .assigned
            .iter()
            .find(|(_, other)| other.is_same_task(&identity))
        {
            let message = format!(
                "Two of the files have the same goal, so both would be the task `{name}`. Give one of them."
            );
            return Err(InvalidInput(message).into());
        }
        let stored = self
            .stored
            .iter()
            .filter(|(name, other)| other.is_same_task(&identity) && !self.is_assigned(name))
            .max_by_key(|(_, other)| (other.has_same_text(&identity), other.file == identity.file));
        let name = match stored {
            Some((name, _)) => name.clone(),
            None => self.free_name(&identity.title),
        };
        self.assigned.push((name.clone(), identity));
        Ok(name)
    }

    /// The title's words. If those are cut or taken, the title's hash follows them, so that two clones agree on a name.
    fn free_name(&self, title: &str) -> String {
        let whole = hyphenated(title);
        if whole.chars().count() <= MAX_SLUG_CHARS && self.is_free(&whole) {
            return whole;
        }
        let digest = Sha256::digest(title);
        let hash: String = digest[..3]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let hashed = format!("{}-{hash}", slug(title));
        let mut name = hashed.clone();
        let mut number = 1;
        while !self.is_free(&name) {
            number += 1;
            name = format!("{hashed}-{number}");
        }
        name
    }

    fn is_free(&self, name: &str) -> bool {
        !self.is_assigned(name) && self.stored.iter().all(|(stored, _)| stored != name)
    }

    fn is_assigned(&self, name: &str) -> bool {
        self.assigned.iter().any(|(assigned, _)| assigned == name)
    }
}

/// The first words of `title`, fit for the name of a branch or a file.
pub fn slug(title: &str) -> String {
    let start: String = hyphenated(title).chars().take(MAX_SLUG_CHARS).collect();
    start.trim_end_matches('-').to_owned()
}

fn hyphenated(title: &str) -> String {
    let words: Vec<_> = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "task".into()
    } else {
        words.join("-")
    }
}

impl Identity {
    fn of(text: &TaskText) -> Result<Self> {
        let task = text.task()?;
        let file = match text {
            TaskText::File { name, .. } => Path::new(name).canonicalize().ok(),
            TaskText::Issue { .. } => None,
        };
        Ok(Self {
            title: whole_title(&task).trim_end_matches('.').to_lowercase(),
            goal: task.goal,
            background: task.background,
            file,
        })
    }

    /// Whether the two are one task, perhaps edited or moved. Two files that share only their first line are not.
    fn is_same_task(&self, other: &Self) -> bool {
        let are_two_files = self.file.is_some() && other.file.is_some() && self.file != other.file;
        self.title == other.title && (self.has_same_text(other) || !are_two_files)
    }

    fn has_same_text(&self, other: &Self) -> bool {
        self.goal == other.goal && self.background == other.background
    }
}

/// The line that the task's title was cut from, or the title if it is whole.
fn whole_title(task: &Task) -> String {
    let Some(start) = task.title.strip_suffix('…') else {
        return task.title.clone();
    };
    let criteria = task.criteria.iter().map(|criterion| &criterion.text);
    [&task.background, &task.goal]
        .into_iter()
        .chain(criteria)
        .flat_map(|text| text.lines())
        .map(|line| one_line(line.trim_start_matches(['#', ' ']), usize::MAX))
        .find(|line| line.starts_with(start) && *line != task.title)
        .unwrap_or_else(|| task.title.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: &str =
        "Add input validation to the account settings handler, so that nobody can store a wrong";

    fn text(file: &Path, goal: &str) -> TaskText {
        let text = format!("goal: {goal:?}");
        std::fs::write(file, &text).unwrap();
        let name = file.display().to_string();
        TaskText::File { name, text }
    }

    /// The name of the task `second`, after `first` was stored as `stored`.
    fn name_after(stored: &str, first: (&str, &str), second: (&str, &str)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let mut names = TaskNames::default();
        names.remember(stored, &text(&folder.path().join(first.0), first.1));
        names
            .assign(&text(&folder.path().join(second.0), second.1))
            .unwrap()
    }

    #[test]
    fn a_stored_task_keeps_its_name_when_its_file_is_edited_or_copied() {
        assert_eq!(name_after("old", ("a.yaml", LONG), ("a.yaml", LONG)), "old");
        assert_eq!(name_after("old", ("a.yaml", LONG), ("b.yaml", LONG)), "old");
        assert_eq!(
            name_after(
                "old",
                ("a.yaml", "Cap slugs"),
                ("a.yaml", "Cap Slugs.\nAt 40")
            ),
            "old"
        );
    }

    #[test]
    fn tasks_that_only_start_alike_get_two_names() {
        let email = format!("{LONG} email");
        let phone = format!("{LONG} phone");
        let stored = name_after("other", ("a.yaml", "Other"), ("a.yaml", &email));
        assert!(stored.starts_with("add-input-validation-to-the-account-settings-handl-"));
        assert_ne!(
            name_after(&stored, ("a.yaml", &email), ("a.yaml", &phone)),
            stored
        );
        assert_ne!(
            name_after("build-c", ("a.yaml", "Build C++"), ("a.yaml", "Build C#")),
            "build-c"
        );
        assert_ne!(
            name_after(
                "check",
                ("a.yaml", "Check\nmail"),
                ("b.yaml", "Check\nphones")
            ),
            "check"
        );
    }

    #[test]
    fn one_command_cannot_run_a_task_twice() {
        let folder = tempfile::tempdir().unwrap();
        let mut names = TaskNames::default();
        names
            .assign(&text(&folder.path().join("a.yaml"), "Cap slugs"))
            .unwrap();
        let error = names
            .assign(&text(&folder.path().join("b.yaml"), "Cap slugs"))
            .unwrap_err();
        insta::assert_snapshot!(error, @"Two of the files have the same goal, so both would be the task `cap-slugs`. Give one of them.");
    }
}
