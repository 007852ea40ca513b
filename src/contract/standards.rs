//! What a repository asks of every task, read from the files of one commit.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::environment::{Environment, WrittenEnvironment};
use super::instructions::{Instructions, is_instruction_file};
use super::pull_template::{is_pull_template, pull_template};
use super::quality::{Quality, WrittenQuality};
use crate::ids::TreeId;
use crate::input::problem::check_decoded;
use crate::input::{Problem, yaml};
use crate::lang::{Ci, Derived, Files, is_manifest};

impl<P: Into<String>, T: Into<String>> FromIterator<(P, T)> for Files {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        let mut text: BTreeMap<String, String> = files
            .into_iter()
            .map(|(path, text)| (path.into(), text.into()))
            .collect();
        let paths = text.keys().cloned().collect();
        text.retain(|path, _| Standards::reads(path));
        Self { paths, text }
    }
}

/// A repository's profiles, instructions and prompts, with what was derived in place of a missing profile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standards {
    pub quality: Quality,
    pub environment: Environment,
    /// The instruction files that agents are given, such as `AGENTS.md`, by path.
    pub instructions: BTreeMap<String, String>,
    /// The paths of those that are too long for that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_instructions: Vec<String>,
    /// The tree in which agents are to read those, since a change may edit the working files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions_tree: Option<TreeId>,
    /// The templates in `.galley/prompts/`, by file name.
    pub prompts: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_template: Option<String>,
    /// Whether the repository has workflows of its own for a pull request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_ci: bool,
    /// Every manifest and lock file, which tells the workspace that a manifest is part of.
    pub manifests: BTreeSet<String>,
    /// Sentences for the user: what was derived, and what has no effect.
    pub notes: Vec<String>,
}

impl Standards {
    /// Whether [`Standards::read`] needs this file's content.
    pub fn reads(path: &str) -> bool {
        is_profile(path, "quality")
            || is_profile(path, "environment")
            || prompt_name(path).is_some()
            || is_instruction_file(path)
            || is_pull_template(path)
            || Derived::reads(path)
    }

    pub fn read(files: &Files) -> Result<Self, Problem> {
        let mut notes: Vec<_> = files
            .paths
            .iter()
            .filter_map(|path| note_on_misnamed(path))
            .collect();
        let (has_checks, mut quality) = profile(files, "quality", |written: WrittenQuality| {
            Ok((written.has_checks(), written.read()?))
        })?;
        let (has_setup, mut environment) =
            profile(files, "environment", |written: WrittenEnvironment| {
                Ok((written.has_setup(), written.read()?))
            })?;

        if !has_checks || !has_setup {
            let derived = if has_checks || has_setup {
                Derived::beside_profile(files, has_checks)?
            } else {
                Derived::of(files)?
            };
            if !has_setup {
                environment.setup = derived.setup();
                notes.extend(derived.notes_on_setup());
            }
            if !has_checks {
                quality.checks = derived.checks();
                notes.extend(derived.notes_on_checks());
            }
        }

        let prompts = prompts(files)?;
        let instructions = Instructions::read(files);
        notes.extend(instructions.notes);
        let manifests = files
            .paths
            .iter()
            .filter(|path| is_manifest(path))
            .cloned()
            .collect();
        Ok(Self {
            quality,
            environment,
            instructions: instructions.given,
            more_instructions: instructions.named,
            instructions_tree: None,
            prompts,
            pull_template: pull_template(files),
            has_ci: Ci::exists(files),
            manifests,
            notes,
        })
    }
}

/// Whether `path` is `.galley/NAME.yaml` or `.yml`, with the file's name in any letter case.
fn is_profile(path: &str, name: &str) -> bool {
    let Some(file) = path.strip_prefix(".galley/") else {
        return false;
    };
    matches!(
        file.to_lowercase().strip_prefix(name),
        Some(".yaml" | ".yml")
    )
}

/// A note on a file that was meant as a profile, such as `.galley/enviroment.yaml` or `.Galley/quality.yaml.txt`.
fn note_on_misnamed(path: &str) -> Option<String> {
    let (_, file) = path
        .split_once('/')
        .filter(|(folder, _)| folder.eq_ignore_ascii_case(".galley"))?;
    let stem = file.split('.').next()?.to_lowercase();
    let meant = ["quality", "environment"]
        .into_iter()
        .find(|name| strsim::osa_distance(&stem, name) <= 2)?;
    (!is_profile(path, meant))
        .then(|| format!("{path} has no effect. As a profile, it is named .galley/{meant}.yaml."))
}

fn prompt_name(path: &str) -> Option<&str> {
    path.strip_prefix(".galley/prompts/")
        .filter(|name| name.ends_with(".md") && !name.contains('/'))
}

/// The templates that are not empty, by file name.
fn prompts(files: &Files) -> Result<BTreeMap<String, String>, Problem> {
    let mut prompts = BTreeMap::new();
    for path in files.text.keys() {
        let Some(name) = prompt_name(path) else {
            continue;
        };
        let text = files.get(path)?.replace("\r\n", "\n");
        if !text.trim().is_empty() {
            prompts.insert(name.to_owned(), text);
        }
    }
    Ok(prompts)
}

/// Reads the profile `name` with `read`. A missing or empty file is read as one with no keys.
fn profile<W: DeserializeOwned + JsonSchema + Default, T>(
    files: &Files,
    name: &str,
    read: impl FnOnce(W) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let mut found = files
        .text
        .iter()
        .filter(|(path, text)| is_profile(path, name) && !text.trim().is_empty());
    let Some((path, text)) = found.next() else {
        return read(W::default());
    };
    if let Some((other, _)) = found.next() {
        return Err(
            Problem::new(format!("{other} exists too"), "Keep one of the two.").in_file(path),
        );
    }
    check_decoded(text)
        .and_then(|()| yaml::read(text))
        .and_then(read)
        .map_err(|problem| problem.in_file(path))
}
