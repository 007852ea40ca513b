//! The mutation probe: undoes each source hunk in turn, and reports those that the change's tests do not notice.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::bench::{Bench, Question};
use super::lab::Subject;
use super::survey::{Hunk, Survey, source};
use super::trial::Witness;
use crate::review::leads::{Lead, LeadKind};
use crate::review::names::{is_code, written_in};
use crate::review::proof::TestId;
use crate::review::suite::Status;
use crate::review::{Blob, ChangeKind, Trial};
use crate::state::TreeId;
use crate::text::one_line;

const MAX_HUNKS: usize = 20;
const LABEL: &str = "the change with one hunk undone";

impl Bench<'_> {
    pub(super) async fn probe(
        &mut self,
        witnesses: &[Witness],
        proven: &[TestId],
        tree: &TreeId,
        survey: &Survey,
        trial: &mut Trial,
    ) -> Result<()> {
        let files = survey
            .files
            .iter()
            .filter(|it| !it.is_test && is_code(&it.change.path) && it.change.kind != ChangeKind::Deleted);
        let mut hunks: Vec<_> = files
            .flat_map(|file| file.hunks.iter().filter(|it| it.is_logic()).map(move |hunk| (file, hunk)))
            .collect();
        // With one hunk, the proof was this very experiment.
        let Some((index, _)) = proven.first().filter(|_| hunks.len() > 1) else { return Ok(()) };
        // The largest first, as they hide the most.
        hunks.sort_by_key(|(_, hunk)| std::cmp::Reverse(hunk.added.len() + hunk.removed.len()));

        let (Witness { check, head, .. }, repository, modules) =
            (&witnesses[*index], self.repository(), survey.test_modules());
        let texts = repository.read(tree, modules.iter().copied(), super::survey::MAX_SOURCE_BYTES).await?;
        let passing =
            head.run.tests().filter(|test| test.status == Status::Passed).map(|test| test.name.as_str());
        let mut tests = written_in(passing, &texts);
        tests.extend(proven.iter().filter(|(check, _)| check == index).map(|(_, name)| name.as_str()));

        let deadline =
            Instant::now() + Duration::from_secs(self.lab.standards.environment.limits.probe_seconds);
        let (mut probed, mut slowest) = (0, Duration::ZERO);
        for (file, hunk) in hunks.iter().take(MAX_HUNKS) {
            let text = source(&repository, tree, &file.change.path).await?;
            let mode = file.change.after.as_ref().map(|blob| blob.mode.clone()).unwrap_or_default();
            let undone = Blob { mode, ..repository.store(&undo(&text, hunk)).await? };
            let mutant = repository.splice(tree, &[(file.change.path.clone(), Some(undone))]).await?;
            let question = Question {
                check,
                tree: &mutant,
                label: LABEL,
                tests: &tests,
                files: &modules,
                listing: &head.run,
            };
            let narrowing = self.narrow(question).await?;
            let expected = if narrowing.is_some() { slowest } else { head.run.took };
            let Some(time) =
                deadline.checked_duration_since(Instant::now() + expected).map(|spare| spare + expected)
            else {
                break;
            };
            let subject = Subject {
                selection: narrowing.as_ref().and_then(|it| it.selection.as_deref()),
                time: Some(time),
                ..Subject::new(narrowing.as_ref().map_or(&mutant, |it| &it.tree), LABEL)
            };
            let run = self.run_one(subject, check).await?;
            (probed, slowest) = (probed + 1, slowest.max(run.took));
            if tests.iter().all(|name| run.status(name) == Some(Status::Passed)) {
                let line = hunk.added.iter().chain(&hunk.removed).find(|line| !line.text.trim().is_empty());
                let text = line.map(|line| one_line(&line.text, 200)).unwrap_or_default();
                let path = file.change.path.clone();
                trial.leads.push(Lead {
                    path,
                    line: Some(hunk.start.max(1)),
                    kind: LeadKind::Unnoticed,
                    text,
                });
            }
        }
        trial.unprobed = hunks.len() - probed;
        Ok(())
    }
}

fn undo(text: &str, hunk: &Hunk) -> String {
    let mut lines: Vec<_> = text.split('\n').collect();
    let start = (hunk.start as usize).saturating_sub(usize::from(!hunk.added.is_empty())).min(lines.len());
    let end = (start + hunk.added.len()).min(lines.len());
    lines.splice(start..end, hunk.removed.iter().map(|line| line.text.as_str()));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::leads::Line;

    #[test]
    fn undoing_a_hunk_brings_back_the_old_lines() {
        let lines = |texts: &[&str]| {
            texts.iter().map(|text| Line { number: 0, text: text.to_string(), in_test: false }).collect()
        };
        let hunk = |start, added, removed| Hunk { start, added: lines(added), removed: lines(removed) };
        assert_eq!(undo("a\nB\nc\n", &hunk(2, &["B"], &["b1", "b2"])), "a\nb1\nb2\nc\n");
        assert_eq!(undo("a\nc\n", &hunk(1, &[], &["b"])), "a\nb\nc\n");
        assert_eq!(undo("b\n", &hunk(0, &[], &["a"])), "a\nb\n");
    }
}
