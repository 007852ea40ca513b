//! Which task: the name under which its state is stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::{IssueNumber, PullNumber};

/// What a task is about. No two tasks of a repository have the same key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredKey", into = "StoredKey")]
pub enum TaskKey {
    Issue(IssueNumber),
    Pull(PullNumber),
    /// A task that was given to `galley run`, by a name made from its title.
    Local(String),
}

impl TaskKey {
    pub fn issue(&self) -> Option<IssueNumber> {
        match self {
            Self::Issue(number) => Some(*number),
            Self::Pull(_) | Self::Local(_) => None,
        }
    }
}

/// The last part of the task's state ref.
impl fmt::Display for TaskKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Issue(number) => write!(f, "{number}"),
            Self::Pull(number) => write!(f, "pull/{number}"),
            Self::Local(name) => f.write_str(name),
        }
    }
}

/// A key as the record spells it.
#[derive(Serialize, Deserialize)]
struct StoredKey {
    name: String,
    issue: Option<IssueNumber>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pull: Option<PullNumber>,
}

impl From<StoredKey> for TaskKey {
    fn from(stored: StoredKey) -> Self {
        match (stored.issue, stored.pull) {
            (Some(issue), _) => Self::Issue(issue),
            (None, Some(pull)) => Self::Pull(pull),
            (None, None) => Self::Local(stored.name),
        }
    }
}

impl From<TaskKey> for StoredKey {
    fn from(key: TaskKey) -> Self {
        let pull = match key {
            TaskKey::Pull(number) => Some(number),
            TaskKey::Issue(_) | TaskKey::Local(_) => None,
        };
        Self {
            name: key.to_string(),
            issue: key.issue(),
            pull,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_key_is_stored_and_read_back() {
        let cases = [
            (
                TaskKey::Issue(IssueNumber(7)),
                json!({"name": "7", "issue": 7}),
            ),
            (
                TaskKey::Local("7".into()),
                json!({"name": "7", "issue": null}),
            ),
            (
                TaskKey::Pull(PullNumber(7)),
                json!({"name": "pull/7", "issue": null, "pull": 7}),
            ),
        ];
        for (key, stored) in cases {
            assert_eq!(serde_json::to_value(&key).unwrap(), stored);
            assert_eq!(serde_json::from_value::<TaskKey>(stored).unwrap(), key);
        }
    }
}
