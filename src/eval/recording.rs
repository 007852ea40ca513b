//! A case's trials as they are kept for replay, and when they no longer stand for the case.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::case::Case;
use crate::contract::AgentChoice;
use crate::trace::Observed;

pub const FOLDER: &str = "recordings";
const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Player {
    /// The case's own `script`. No model was asked.
    Scripted,
    Agent(AgentChoice),
}

impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self::Agent(AgentChoice { cli, model, effort }) = self else {
            return f.write_str("scripted");
        };
        let words = [
            cli.map(|cli| cli.to_string()),
            model.clone(),
            effort.clone(),
        ];
        f.write_str(&words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Recording {
    version: u32,
    pub player: Player,
    /// Digests of what it was made from.
    case: String,
    pub prompt: String,
    pub trials: Vec<Observed>,
    pub counterexamples: Vec<Observed>,
}

impl Recording {
    pub fn new(case: &Case, player: Player, prompt: String) -> Self {
        let case = case.scene_digest(player == Player::Scripted);
        Self {
            version: VERSION,
            player,
            case,
            prompt,
            trials: Vec::new(),
            counterexamples: Vec::new(),
        }
    }

    /// The error says why there is nothing to replay.
    pub fn load(case: &Case) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let path = path(case);
        let unreadable =
            |error: &dyn fmt::Display| format!("{} cannot be read: {error}.", path.display());
        let text = fs::read_to_string(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => "It has no recording.".into(),
            _ => unreadable(&error),
        })?;
        match serde_json::from_str::<Self>(&text) {
            Ok(recording) if recording.version == VERSION => Ok(recording),
            result => Err(match (serde_json::from_str(&text), result) {
                (Ok(Head { version: VERSION }) | Err(_), Err(error)) => unreadable(&error),
                _ => format!("Its recording is not in format {VERSION}, which this Galley reads."),
            }),
        }
    }

    pub fn save(&self, case: &Case) -> Result<()> {
        let (path, text) = (path(case), serde_json::to_string_pretty(self)? + "\n");
        let saved = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text));
        saved.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Why it does not stand for `case` under `prompt` with an agent like `wanted`.
    pub fn staleness(&self, case: &Case, prompt: &str, wanted: &AgentChoice) -> Option<String> {
        let played = match &self.player {
            Player::Agent(played) => played,
            Player::Scripted => &AgentChoice::default(),
        };
        let is_other_agent = (wanted.cli.is_some() && wanted.cli != played.cli)
            || (wanted.model.is_some() && wanted.model != played.model)
            || (wanted.effort.is_some() && wanted.effort != played.effort);
        let turns = || self.trials.iter().chain(&self.counterexamples);
        let mut paths = case
            .assertions
            .iter()
            .filter_map(|assertion| assertion.path());
        Some(
            if self.case != case.scene_digest(self.player == Player::Scripted) {
                "The case changed since it was recorded.".into()
            } else if self.prompt != prompt {
                "The prompt changed since it was recorded.".into()
            } else if is_other_agent {
                format!(
                    "It was recorded with `{}`, not `{}`.",
                    self.player,
                    Player::Agent(wanted.clone())
                )
            } else if self.trials.is_empty() {
                "Its recording holds no trial.".into()
            } else if case
                .rubrics()
                .any(|rubric| turns().any(|turn| !turn.grades.contains_key(rubric)))
            {
                "A judge's rubric changed since it was recorded.".into()
            } else {
                let path =
                    paths.find(|path| turns().any(|turn| !turn.files.contains_key(*path)))?;
                format!("Its recording does not hold `{path}`.")
            },
        )
    }
}

fn path(case: &Case) -> PathBuf {
    let name = case.path.with_extension("json");
    case.path
        .with_file_name(FOLDER)
        .join(name.file_name().unwrap_or_default())
}
