//! The configuration under test: today's profiles and prompts, which an old commit may lack or have in another form.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use crate::contract::{AgentChoice, AgentSettings, Cli, Contract, Standards, Task};
use crate::eval::case_files::read_text;
use crate::eval::digest::digest;
use crate::ids::TreeId;
use crate::input::{InvalidInput, MAX_FILE_BYTES, yaml};
use crate::workspace::Repository;

const FOLDER: &str = ".galley/";
const ENVIRONMENT: &str = ".galley/environment.yaml";

#[derive(Clone)]
pub struct Profile {
    /// The texts, by their paths in a repository.
    files: BTreeMap<String, String>,
    /// What they say without any repository's files, from which set-up and checks may be derived.
    pub standards: Standards,
}

impl Profile {
    /// Reads the working files in `folder`, which is laid out like `.galley`. It need not exist.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(folder).max_depth(2).into_iter().flatten() {
            let path = format!("{FOLDER}{}", entry.path().strip_prefix(folder)?.display());
            if Standards::reads(&path) {
                let text = read_text(entry.path(), MAX_FILE_BYTES);
                let shown = entry.path().display().to_string();
                files.insert(path, text.map_err(|problem| problem.in_file(&shown))?);
            }
        }
        Self::of(files)
    }

    /// Like [`Self::read`], for a folder that the user named.
    pub fn read_named(folder: &Path) -> Result<Self> {
        let profile = Self::read(folder)?;
        if profile.files.is_empty() {
            bail!(InvalidInput(format!(
                "{} holds no profile or prompt. Name a folder that is laid out like .galley.",
                folder.display()
            )));
        }
        Ok(profile)
    }

    fn of(files: BTreeMap<String, String>) -> Result<Self> {
        let standards = Standards::read(&files.clone().into_iter().collect())?;
        Ok(Self { files, standards })
    }

    /// The profile with these agents, for trials at which nobody is there to approve a plan.
    pub fn for_trials(
        mut self,
        executor: &AgentChoice,
        supervisor: &AgentChoice,
        available: &[Cli],
    ) -> Result<Self> {
        let mut keys = Map::new();
        let is_environment =
            |path: &String, _: &mut String| path.to_lowercase().starts_with(".galley/environment.");
        for (_, text) in self.files.extract_if(.., is_environment) {
            if let Value::Object(written) = yaml::read(&text)? {
                keys.extend(written);
            }
        }
        keys.retain(|key, _| key.to_lowercase().replace(['_', '-', ' '], "") != "approveplans");
        let task = Task {
            executor: executor.clone(),
            supervisor: supervisor.clone(),
            ..Task::default()
        };
        let contract = Contract::new(task, self.standards, available)?;
        for (role, settings) in [
            ("executor", &contract.executor),
            ("supervisor", &contract.supervisor),
        ] {
            keys.retain(|key, _| !key.eq_ignore_ascii_case(role));
            keys.insert(role.into(), as_written(settings));
        }
        // JSON is YAML too.
        self.files
            .insert(ENVIRONMENT.into(), format!("{:#}", Value::Object(keys)));
        Self::of(self.files)
    }

    /// `tree` with these files in place of its own `.galley`.
    pub async fn laid_over(&self, tree: &TreeId, repository: &Repository) -> Result<TreeId> {
        let mut edits = Vec::new();
        for path in repository.paths(tree).await? {
            if path.starts_with(FOLDER) && !self.files.contains_key(&path) {
                edits.push((path, None));
            }
        }
        for (path, text) in &self.files {
            edits.push(repository.edit(path, text).await?);
        }
        repository.splice(tree, &edits).await
    }

    pub fn digest(&self) -> String {
        digest(&self.files)
    }

    /// The agents and the prompts, in a few words.
    pub fn label(&self) -> String {
        let environment = &self.standards.environment;
        let mut parts = Vec::new();
        for (role, agent) in [
            ("executor", &environment.executor),
            ("supervisor", &environment.supervisor),
        ] {
            let mut words = vec![role.to_owned()];
            words.extend(agent.default_cli.map(|cli| cli.to_string()));
            words.extend(agent.model.clone());
            words.extend(agent.effort.clone());
            parts.push(words.join(" "));
        }
        if !self.standards.prompts.is_empty() {
            parts.push(format!("prompts {}", &digest(&self.standards.prompts)[..6]));
        }
        parts.join(", ")
    }
}

fn as_written(settings: &AgentSettings) -> Value {
    json!({
        "default_cli": settings.cli,
        "model": settings.model,
        "effort": settings.effort,
        "base_url": settings.base_url,
        "command": settings.command,
        "mcp_servers": settings.mcp_servers,
    })
}
