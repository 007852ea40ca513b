//! A case's trials as they are kept for replay, and when they no longer stand for the case.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::case::Case;
use crate::contract::AgentChoice;
use crate::trace::{Assertion, Observed};

pub const FOLDER: &str = "recordings";
const VERSION: u32 = 1;

/// Who takes the turn.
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
        let cli = cli.map(|cli| cli.to_string());
        let words: Vec<&str> = [&cli, model, effort]
            .into_iter()
            .filter_map(Option::as_deref)
            .collect();
        f.write_str(&words.join(" "))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Recording {
    version: u32,
    pub player: Player,
    /// The digest of the case that it was made from.
    case: String,
    /// The digest of the prompts that it was made with.
    pub prompt: String,
    pub trials: Vec<Observed>,
    pub counterexamples: Vec<Observed>,
}

/// Why a case has no recording that stands for it.
#[derive(Debug, thiserror::Error)]
pub enum Stale {
    #[error("It has no recording.")]
    Missing,
    #[error("{} cannot be read: {why}.", path.display())]
    Unreadable { path: PathBuf, why: String },
    #[error("Its recording is not in format {VERSION}, which this Galley reads.")]
    OtherFormat,
    #[error("The case changed since it was recorded.")]
    CaseChanged,
    #[error("The prompt changed since it was recorded.")]
    PromptChanged,
    #[error("It was recorded with `{recorded}`, not `{wanted}`.")]
    OtherAgent { recorded: String, wanted: String },
    #[error("Its recording holds no trial.")]
    NoTrial,
    #[error("A judge's rubric changed since it was recorded.")]
    RubricChanged,
    #[error("Its recording does not hold `{0}`.")]
    FileMissing(String),
}

impl Recording {
    pub fn new(case: &Case, player: Player, prompt: String) -> Self {
        let case = case_digest(case, &player);
        Self {
            version: VERSION,
            player,
            case,
            prompt,
            trials: Vec::new(),
            counterexamples: Vec::new(),
        }
    }

    pub fn load(case: &Case) -> Result<Self, Stale> {
        /// The one field that every format has.
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let path = path_of(case);
        let text = match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Stale::Missing),
            Err(error) => {
                return Err(Stale::Unreadable {
                    path,
                    why: error.to_string(),
                });
            }
        };
        if serde_json::from_str::<Head>(&text).is_ok_and(|head| head.version != VERSION) {
            return Err(Stale::OtherFormat);
        }
        serde_json::from_str(&text).map_err(|error| Stale::Unreadable {
            path,
            why: error.to_string(),
        })
    }

    /// A script's turns never take the place of a model's that still stand for the case.
    pub fn save(&self, case: &Case) -> Result<()> {
        if self.player == Player::Scripted && self.has_fresh_rival(case) {
            return Ok(());
        }
        let path = path_of(case);
        let text = serde_json::to_string_pretty(self)? + "\n";
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Checks that the recording stands for `case`, under the prompts with this digest and an agent like `wanted`.
    pub fn ensure_fresh(
        &self,
        case: &Case,
        prompt: &str,
        wanted: &AgentChoice,
    ) -> Result<(), Stale> {
        if self.case != case_digest(case, &self.player) {
            return Err(Stale::CaseChanged);
        }
        if self.prompt != prompt {
            return Err(Stale::PromptChanged);
        }
        if !self.was_played_by(wanted) {
            return Err(Stale::OtherAgent {
                recorded: self.player.to_string(),
                wanted: Player::Agent(wanted.clone()).to_string(),
            });
        }
        if self.trials.is_empty() {
            return Err(Stale::NoTrial);
        }
        for rubric in case.rubrics() {
            if self.turns().any(|turn| !turn.grades.contains_key(rubric)) {
                return Err(Stale::RubricChanged);
            }
        }
        for path in case.assertions.iter().filter_map(Assertion::path) {
            if self.turns().any(|turn| !turn.files.contains_key(path)) {
                return Err(Stale::FileMissing(path.to_owned()));
            }
        }
        Ok(())
    }

    /// Whether a model has played `case` with the same prompts.
    fn has_fresh_rival(&self, case: &Case) -> bool {
        Self::load(case).is_ok_and(|saved| {
            let freshness = saved.ensure_fresh(case, &self.prompt, &AgentChoice::default());
            saved.player != Player::Scripted && freshness.is_ok()
        })
    }

    /// Whether the player had each setting that `wanted` names.
    fn was_played_by(&self, wanted: &AgentChoice) -> bool {
        let played = match &self.player {
            Player::Agent(played) => played,
            Player::Scripted => &AgentChoice::default(),
        };
        (wanted.cli.is_none() || wanted.cli == played.cli)
            && (wanted.model.is_none() || wanted.model == played.model)
            && (wanted.effort.is_none() || wanted.effort == played.effort)
    }

    fn turns(&self) -> impl Iterator<Item = &Observed> {
        self.trials.iter().chain(&self.counterexamples)
    }
}

fn case_digest(case: &Case, player: &Player) -> String {
    match player {
        Player::Scripted => case.scripted_digest(),
        Player::Agent(_) => case.scene_digest(),
    }
}

fn path_of(case: &Case) -> PathBuf {
    let name = case.path.with_extension("json");
    case.path
        .with_file_name(FOLDER)
        .join(name.file_name().unwrap_or_default())
}
