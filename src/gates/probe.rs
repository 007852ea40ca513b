//! The mutation probe: undoes each source hunk in turn, and reports those that the change's tests do not notice.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::bench::Bench;
use super::hunk::{Hunk, undo};
use super::lab::Subject;
use super::survey::{File, Survey, source};
use super::trial::Witness;
use crate::ids::TreeId;
use crate::review::leads::{Lead, LeadKind};
use crate::review::names::written_in;
use crate::review::proof::TestId;
use crate::review::{Blob, ChangeKind, GateReport};
use crate::text::one_line;

const MAX_HUNKS: usize = 20;
const LABEL: &str = "the change with one hunk undone";

impl Bench<'_> {
    pub(super) async fn probe(
        &mut self,
        witnesses: &[Witness],
        proven: &[TestId],
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<()> {
        let hunks = source_hunks(survey);
        // With one hunk, the proof was this very experiment.
        let Some(&(index, _)) = proven.first().filter(|_| hunks.len() > 1) else {
            return Ok(());
        };
        let (witness, files) = (&witnesses[index], survey.test_modules());
        let texts = self.test_texts(survey).await?;
        let proven = proven
            .iter()
            .filter(|(check, _)| *check == index)
            .map(|(_, name)| name.as_str());
        let tests = BTreeSet::from_iter(
            written_in(witness.head.run.passed(), &texts)
                .into_iter()
                .chain(proven),
        );
        let tests = Vec::from_iter(tests);

        trial.unprobed = hunks.len();
        let narrowings = self
            .narrowings(witness.question(survey, &survey.tree, LABEL, &tests, &files))
            .await?;
        // The other tests too, for each hunk, would cost more than all the gates together.
        if narrowings.is_empty()
            && (witness.check.report.is_none() || tests.len() < witness.head.run.passed().count())
        {
            return Ok(());
        }
        let deadline = Instant::now()
            + Duration::from_secs(self.lab.standards.environment.limits.probe_seconds);
        let mut slowest = Duration::ZERO;
        for (file, hunk) in hunks.into_iter().take(MAX_HUNKS) {
            let time = deadline.saturating_duration_since(Instant::now());
            if time <= slowest {
                break;
            }
            let mutant = self.without(&survey.tree, file, hunk).await?;
            let subject = Subject {
                time: Some(time),
                ..Subject::new(&mutant, LABEL)
            };
            let run = match narrowings.first() {
                Some(narrowing) => self.run_narrow(subject, &witness.check, narrowing).await?,
                None => self.run_one(subject, &witness.check).await?,
            };
            slowest = slowest.max(run.took);
            trial.unprobed -= usize::from(run.took < time);
            if tests.iter().all(|name| run.passes(name)) {
                trial.leads.push(unnoticed(file, hunk));
            }
        }
        Ok(())
    }

    async fn without(&self, tree: &TreeId, file: &File, hunk: &Hunk) -> Result<TreeId> {
        let repository = self.repository();
        let text = source(&repository, tree, file.path()).await?;
        let undone = repository.store(&undo(&text, [hunk])).await?;
        let undone = file.change.after.clone().map(|blob| Blob {
            id: undone.id,
            ..blob
        });
        repository
            .splice(tree, &[(file.path().into(), undone)])
            .await
    }
}

/// The largest first, as they hide the most.
fn source_hunks(survey: &Survey) -> Vec<(&File, &Hunk)> {
    let files = survey
        .source_files()
        .filter(|file| file.change.kind != ChangeKind::Deleted);
    let hunks = files.flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk)));
    let mut hunks: Vec<_> = hunks.filter(|(_, hunk)| hunk.is_logic()).collect();
    hunks.sort_by_key(|(_, hunk)| Reverse(hunk.lines().count()));
    hunks
}

fn unnoticed(file: &File, hunk: &Hunk) -> Lead {
    let line = hunk.lines().find(|line| !line.text.trim().is_empty());
    let text = line
        .map(|line| one_line(&line.text, 200))
        .unwrap_or_default();
    Lead {
        path: file.path().into(),
        line: Some(hunk.start.max(1)),
        kind: LeadKind::Unnoticed,
        text,
    }
}
