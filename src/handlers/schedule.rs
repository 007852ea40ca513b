//! The scheduled run: finds the tasks that are due, cleans up after closed ones, and opens recurring ones.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use tracing::{info, warn};

use super::Job;
use crate::contract::Recurring;
use crate::engine::{ending_of, is_held};
use crate::forge::{Forge, Store};
use crate::host::now;
use crate::input::MAX_FILE_BYTES;
use crate::report::answers;
use crate::task::{Ending, Outcome, RequestKind, TaskState};
use crate::text::count;
use crate::workspace::{Repository, Workspace};

/// GitHub's limit for a job matrix.
const MAX_DUE: usize = 256;
/// Each is a request. For further runs that hold a task, the lease decides.
const MAX_RUN_LOOKUPS: usize = 6;
const TASKS_FOLDER: &str = ".galley/tasks/";
/// A recurring task that has never had an issue does not make up for occurrences older than this.
const FIRST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);

/// Whether a run is alive, by its id and attempt. The jobs of a matrix share theirs.
type Runs = HashMap<(u64, u64), bool>;

impl Job<'_> {
    pub(super) async fn plan(&mut self) -> Result<Ending> {
        self.outputs.matrix = self.due().await?;
        Ok(Outcome::Skipped.because(format!("{} due.", count(self.outputs.matrix.len(), "task"))))
    }

    /// Works the due tasks one after another. The job ends as the worst of them did.
    pub(super) async fn work_through_backlog(&mut self) -> Result<Ending> {
        let mut worst = Outcome::Skipped.because("Nothing is due.");
        for issue in self.due().await? {
            if self.means.interrupt.reason().is_some() {
                break;
            }
            info!("Issue {issue}");
            let ending = self
                .resume(issue)
                .await
                .unwrap_or_else(|error| ending_of(&error, self.means.evidence.secrets()));
            info!("Issue {issue}: {}", ending.describe());
            let rank = |it: &Ending| {
                (
                    it.outcome.exit_code(),
                    !matches!(it.outcome, Outcome::Skipped | Outcome::Refused),
                )
            };
            worst = std::cmp::max_by_key(worst, ending, rank);
        }
        Ok(worst)
    }

    /// Starts or goes on with an issue that nobody has just asked about, if it is due.
    pub(super) async fn resume(&mut self, issue: u64) -> Result<Ending> {
        self.outputs.issue = Some(issue);
        let state = self.github.read_issue(issue, &self.label, None).await?;
        if !state.is_open || !state.has_label {
            return Ok(Outcome::Skipped.because(format!(
                "Issue {issue} is not an open issue with the label `{}`.",
                self.label
            )));
        }
        let brief = self
            .github
            .all_write(state.vouchers)
            .await?
            .then_some(state.brief);
        self.serve(issue, self.order(RequestKind::Resume, brief))
            .await
    }

    /// The issues that are due, oldest first.
    async fn due(&mut self) -> Result<Vec<u64>> {
        let workspace = Workspace::beside(&self.checkout, None).await?;
        let (repository, remote) = (&workspace.repository, self.github.remote().clone());
        let (labelled, slots) = tokio::join!(
            self.github.labelled(&self.label),
            Store::list(repository, &remote)
        );
        let mut labelled = labelled?;
        let mut slots: BTreeMap<u64, _> = slots?
            .into_iter()
            .filter_map(|(name, slot)| Some((name.parse().ok()?, slot)))
            .collect();
        labelled.extend(
            self.open_recurring(repository)
                .await?
                .into_iter()
                .map(|issue| (issue, true)),
        );

        let (mut due, mut runs) = (Vec::new(), Runs::new());
        for (issue, is_vouched) in labelled {
            let is_due = match slots.remove(&issue) {
                None => is_vouched,
                Some(Ok(slot)) => slot.is_due(now()) && !self.is_held(&slot, &mut runs).await,
                Some(Err(error)) => {
                    warn!("The state of issue {issue} cannot be read: {error:#}");
                    false
                }
            };
            due.extend(is_due.then_some(issue));
        }
        due.truncate(MAX_DUE);
        let cleaned = self.clean_up(repository, slots, &mut runs).await;
        cleaned.unwrap_or_else(|error| warn!("Old state could not be deleted: {error:#}"));
        Ok(due)
    }

    /// Deletes those of `slots` whose issues are closed. An issue that only lost its label may get it back.
    async fn clean_up(
        &self,
        repository: &Repository,
        slots: BTreeMap<u64, Result<TaskState>>,
        runs: &mut Runs,
    ) -> Result<()> {
        let mut over = Vec::new();
        for issue in self
            .github
            .closed_among(&slots.keys().copied().collect::<Vec<_>>())
            .await?
        {
            match &slots[&issue] {
                Ok(slot) if self.is_held(slot, runs).await => {}
                _ => over.push(issue.to_string()),
            }
        }
        Store::delete_all(repository, self.github.remote(), &over).await
    }

    async fn is_held(&self, slot: &TaskState, runs: &mut Runs) -> bool {
        let Some(holder) = slot
            .holder
            .as_ref()
            .filter(|holder| holder.lease_ends > now())
        else {
            return false;
        };
        let run = (holder.run, holder.run_attempt);
        if !runs.contains_key(&run) && runs.len() < MAX_RUN_LOOKUPS {
            runs.insert(run, is_held(slot, &self.github).await);
        }
        runs.get(&run).copied().unwrap_or(true)
    }

    /// Returns the issues that it opened.
    async fn open_recurring(&self, repository: &Repository) -> Result<Vec<u64>> {
        let default = repository
            .obtain(self.github.remote(), &self.github.default_branch()?.1)
            .await?;
        let paths = repository.paths(&default.tree).await?;
        let paths = paths
            .iter()
            .map(String::as_str)
            .filter(|path| task_name(path).is_some());
        let mut opened = Vec::new();
        for (path, text) in repository
            .read(&default.tree, paths, MAX_FILE_BYTES + 1)
            .await?
        {
            match self.open_if_due(&path, &text).await {
                Ok(issue) => opened.extend(issue),
                Err(error) => warn!("{error:#}"),
            }
        }
        Ok(opened)
    }

    async fn open_if_due(&self, path: &str, text: &str) -> Result<Option<u64>> {
        let (task, name, now) = (
            Recurring::read(path, text)?,
            task_name(path).unwrap_or(path),
            Timestamp::now(),
        );
        let last_due = task
            .schedule
            .find_previous_occurrence(&now.to_zoned_datetime(TimeZone::UTC), true)?
            .timestamp();
        let occurrences = self.github.occurrences(name).await?;
        if occurrences.oldest_open.is_some()
            || last_due <= occurrences.last_opened.unwrap_or(now - FIRST_LOOK_BACK)
        {
            return Ok(None);
        }
        info!("Opening an issue for {path}");
        let body = answers::recurring_issue(path, text.trim_start_matches('\u{feff}'));
        self.github
            .open_occurrence(name, &task.title, &body, &self.label)
            .await
    }
}

fn task_name(path: &str) -> Option<&str> {
    let (name, extension) = path.strip_prefix(TASKS_FOLDER)?.rsplit_once('.')?;
    matches!(extension.to_lowercase().as_str(), "yaml" | "yml").then_some(name)
}
