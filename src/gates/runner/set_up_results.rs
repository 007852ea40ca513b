//! What set-up has made of each distinct set of inputs, and where a further run of it starts.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use super::command::Finished;
use super::inputs::{Inputs, between};
use crate::change::{Change, ChangeKind};
use crate::contract::SetupCommand;
use crate::lang::is_manifest;
use crate::workspace::Layer;

/// How many results are kept besides the base's. Each holds a copy of the files in which it differs.
const MAX_RESULTS: usize = 6;

/// The result of set-up on one tree, which holds for every tree with the same inputs.
#[derive(Clone)]
pub struct SetUpResult {
    /// From the base to that tree.
    pub changes: Vec<Change>,
    /// For each command.
    pub inputs: Vec<Inputs>,
    /// The index of the first command that edited a tracked file.
    pub first_to_edit: Option<usize>,
    /// Whether it is fit for the run that acceptance rests on. Those for other trees may hold obsolete output.
    pub is_for_change: bool,
    /// What it left, or the command that failed.
    pub end: Result<Layer, Finished>,
}

impl SetUpResult {
    /// Whether this run, made on top of `earlier`, has done its work again. A command that finds its output in place
    /// may read nothing and edit nothing.
    pub fn has_redone(&self, earlier: &Self) -> bool {
        let edited_files = self
            .changes
            .iter()
            .filter(|change| change.kind == ChangeKind::Modified);
        let mut edited_inputs = edited_files.filter(|change| earlier.has_read(&change.path));
        edited_inputs.all(|change| self.has_read(&change.path))
            && earlier.edited_paths().is_subset(&self.edited_paths())
    }

    pub fn edited_paths(&self) -> HashSet<&str> {
        let edits = self.end.iter().flat_map(|layer| &layer.edits);
        edits.map(|(path, _)| path.as_str()).collect()
    }

    fn has_read(&self, path: &str) -> bool {
        self.inputs.iter().any(|inputs| inputs.has_file(path))
    }
}

/// The results of set-up for one base.
pub struct SetUpResults {
    commands: Vec<String>,
    base_folders: HashSet<String>,
    pub base: Rc<SetUpResult>,
    /// What was there on the base before each command.
    pub stages: Vec<Layer>,
    /// How long set-up took on the base.
    pub took: Duration,
    /// The latest comes last.
    others: Vec<Rc<SetUpResult>>,
    /// Whether the commands have been seen to work on top of their own result, from this index on.
    pub repeatable_from: Option<usize>,
}

impl SetUpResults {
    pub fn new(
        commands: &[SetupCommand],
        base_folders: HashSet<String>,
        base: SetUpResult,
        stages: Vec<Layer>,
        took: Duration,
    ) -> Self {
        Self {
            commands: commands.iter().map(|command| command.run.clone()).collect(),
            base_folders,
            base: Rc::new(base),
            stages,
            took,
            others: Vec::new(),
            repeatable_from: None,
        }
    }

    /// The result that holds for the tree with these `changes` from the base, if there is one.
    pub fn find(&self, changes: &[Change], is_for_change: bool) -> Option<Rc<SetUpResult>> {
        let known = [&self.base].into_iter().chain(self.others.iter().rev());
        let mut fit = known.filter(|result| result.is_for_change || !is_for_change);
        let found = fit.find(|result| self.first_stale(result, changes).is_none());
        found.cloned()
    }

    /// Notes that `result` was used last. The one that has gone unused for the longest makes room for it.
    pub fn keep(&mut self, result: Rc<SetUpResult>) {
        if Rc::ptr_eq(&result, &self.base) {
            return;
        }
        self.others.retain(|other| !Rc::ptr_eq(other, &result));
        if self.others.len() == MAX_RESULTS {
            self.others.remove(0);
        }
        self.others.push(result);
    }

    /// A registry that was down for one attempt may be up for the next.
    pub fn forget_failures(&mut self) {
        self.others.retain(|result| result.end.is_ok());
    }

    /// The index of the first command that has to run to get from `result` to the tree with these `changes`.
    pub fn first_stale(&self, result: &SetUpResult, changes: &[Change]) -> Option<usize> {
        let differences = between(&result.changes, changes);
        let first = differences
            .iter()
            .filter_map(|change| self.first_reader(result, change))
            .min()?;
        // Edits to tracked files are made anew, since those files may differ too.
        Some(first.min(result.first_to_edit.unwrap_or(usize::MAX)))
    }

    /// Whether these `changes` edit or remove an input of the base's, so that some of its output may be obsolete.
    pub fn outdates_output(&self, changes: &[Change]) -> bool {
        let mut to_old_files = changes
            .iter()
            .filter(|change| change.kind != ChangeKind::Added);
        to_old_files.any(|change| self.first_reader(&self.base, change).is_some())
    }

    fn first_reader(&self, result: &SetUpResult, change: &Change) -> Option<usize> {
        let mut commands = result.inputs.iter().zip(&self.commands);
        let seen = commands.position(|(inputs, command)| {
            inputs.are_changed_by(change, command, &self.base_folders)
        });
        let made_it = (result.end.as_ref()).is_ok_and(|layer| layer.holds(&change.path));
        // A command such as `[ -d node_modules ] || npm ci` may have had no need to read its manifest.
        let is_presumed = made_it || is_manifest(&change.path);
        seen.or((is_presumed && !self.commands.is_empty()).then_some(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::runner::inputs::changes_in;

    /// The result of two commands, of which the first reads a list and the second a schema.
    fn result(changes: &str) -> SetUpResult {
        let inputs = ["deps/list", "api/schema"].map(|path| {
            let mut inputs = Inputs::default();
            inputs.add_file(path);
            inputs
        });
        SetUpResult {
            changes: changes_in(changes),
            inputs: inputs.into(),
            first_to_edit: None,
            is_for_change: changes.is_empty(),
            end: Ok(Layer::default()),
        }
    }

    fn results() -> SetUpResults {
        let commands = ["install", "generate"].map(|run| SetupCommand::new(run.into(), ""));
        let folders = ["deps", "api", "src"].map(String::from);
        SetUpResults::new(
            &commands,
            folders.into(),
            result(""),
            Vec::new(),
            Duration::ZERO,
        )
    }

    #[test]
    fn commands_run_from_the_first_whose_input_differs() {
        let results = results();
        let first_stale = |changes| results.first_stale(&results.base, &changes_in(changes));
        assert_eq!(first_stale("src/a +src/b"), None);
        assert_eq!(first_stale("src/a api/schema"), Some(1));
        assert_eq!(first_stale("api/schema deps/list"), Some(0));
        assert_eq!(first_stale("src/package.json"), Some(0));
    }

    #[test]
    fn a_result_serves_every_tree_with_the_same_inputs() {
        let mut results = results();
        let kept = Rc::new(result("api/schema=2 src/a=1"));
        results.keep(kept.clone());
        let alike = changes_in("api/schema=2 src/a=7");
        assert!(Rc::ptr_eq(&results.find(&alike, false).unwrap(), &kept));
        assert!(results.find(&changes_in("api/schema=3"), false).is_none());
        assert!(results.find(&alike, true).is_none());
    }

    #[test]
    fn only_an_edit_or_a_removal_can_make_output_obsolete() {
        assert!(results().outdates_output(&changes_in("-api/schema")));
        assert!(!results().outdates_output(&changes_in("+api/more src/a")));
    }
}
