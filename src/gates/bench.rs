//! Answers one question about some tests on some tree, with as little of the suite as will do.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::lab::{Lab, Subject};
use super::narrowing::Narrowing;
use crate::contract::Check;
use crate::evidence::Evidence;
use crate::ids::TreeId;
use crate::review::suite::Status;
use crate::review::{CheckRun, Confirmed};
use crate::workspace::{Repository, Workspace};

/// The test of a fix for an endless loop hangs on the base. It gets this many times a known run, and the grace.
const PATIENCE: u32 = 10;
const GRACE: Duration = Duration::from_secs(120);

/// The lab at work on one attempt.
pub struct Bench<'a> {
    pub lab: &'a mut Lab,
    pub workspace: &'a mut Workspace,
    pub evidence: &'a Evidence,
}

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub check: &'a Check,
    pub tree: &'a TreeId,
    pub label: &'a str,
    /// The tests asked about. With none, the whole check runs.
    pub tests: &'a [&'a str],
    /// Files that hold those of them whose names do not say.
    pub files: &'a [&'a str],
    /// A tree that has the same tests, and the check's full run on it.
    pub known: (&'a TreeId, &'a CheckRun),
}

impl<'a> Question<'a> {
    fn subject(&self) -> Subject<'a> {
        Subject {
            time: Some(self.known.1.took * PATIENCE + GRACE),
            ..Subject::new(self.tree, self.label)
        }
    }
}

impl Bench<'_> {
    pub(super) fn repository(&self) -> Repository {
        self.workspace.repository.clone()
    }

    pub(super) async fn run(
        &mut self,
        subject: Subject<'_>,
        checks: &[&Check],
    ) -> Result<Vec<Rc<CheckRun>>> {
        self.lab
            .run(self.workspace, subject, checks, self.evidence)
            .await
    }

    pub(super) async fn run_one(
        &mut self,
        subject: Subject<'_>,
        check: &Check,
    ) -> Result<Rc<CheckRun>> {
        Ok(self.run(subject, &[check]).await?.remove(0))
    }

    pub(super) async fn run_narrow(
        &mut self,
        subject: Subject<'_>,
        check: &Check,
        narrowing: &Narrowing,
    ) -> Result<Rc<CheckRun>> {
        let subject = Subject {
            is_narrow: true,
            ..subject
        };
        match narrowing {
            Narrowing::Select(command) => {
                self.run_one(
                    Subject {
                        selection: Some(command),
                        ..subject
                    },
                    check,
                )
                .await
            }
            Narrowing::Prune(removals) => {
                let tree = &self.repository().splice(subject.tree, removals).await?;
                self.run_one(Subject { tree, ..subject }, check).await
            }
        }
    }

    /// Runs the tests, and says how the run was narrowed.
    ///
    /// A test may fail only because it runs apart from the others, or because `select` is wrong. So what does not
    /// pass in a narrow run has to pass in the same narrow run of the known tree, or the next way is tried.
    pub(super) async fn ask(
        &mut self,
        question: Question<'_>,
    ) -> Result<(Rc<CheckRun>, Option<Narrowing>)> {
        let Question {
            check,
            tests,
            known: (known, _),
            ..
        } = question;
        let subject = question.subject();
        if !self.lab.knows(subject, check) {
            for narrowing in self.narrowings(question).await? {
                let run = self.run_narrow(subject, check, &narrowing).await?;
                let doubted: Vec<_> = tests.iter().filter(|name| !run.passes(name)).collect();
                if !doubted.is_empty() {
                    let label = if *known == self.lab.base.tree {
                        "the base"
                    } else {
                        "the change"
                    };
                    let control = self
                        .run_narrow(
                            Subject {
                                tree: known,
                                label,
                                ..subject
                            },
                            check,
                            &narrowing,
                        )
                        .await?;
                    if !doubted.iter().all(|name| control.passes(name)) {
                        continue;
                    }
                }
                return Ok((run, Some(narrowing)));
            }
        }
        Ok((self.run_one(subject, check).await?, None))
    }

    /// Runs the tests, and runs once more those that fail and `matter`, to tell a failure from a flake.
    pub(super) async fn confirm(
        &mut self,
        question: Question<'_>,
        matter: impl Fn(&str) -> bool,
    ) -> Result<Confirmed> {
        let (run, narrowing) = self.ask(question).await?;
        let passing = || question.known.1.passed().collect();
        let mut failed = if question.tests.is_empty() {
            passing()
        } else {
            question.tests.to_vec()
        };
        failed.retain(|name| run.status(name) == Some(Status::Failed) && matter(name));
        let rerun = match narrowing {
            _ if failed.is_empty() => None,
            Some(it) => Some(
                self.run_narrow(question.subject().again(), question.check, &it)
                    .await?,
            ),
            None => Some(
                self.rerun(Question {
                    tests: &failed,
                    ..question
                })
                .await?,
            ),
        };
        Ok(Confirmed { run, rerun })
    }

    /// Runs again the tests that failed in a full run. A narrow run can show that they fail again, but not that
    /// they are flaky: a test that another one breaks passes on its own, every time.
    pub(super) async fn rerun(&mut self, question: Question<'_>) -> Result<Rc<CheckRun>> {
        let subject = question.subject().again();
        if let Some(narrowing) = self.narrowings(question).await?.first() {
            let run = self.run_narrow(subject, question.check, narrowing).await?;
            if question
                .tests
                .iter()
                .all(|name| run.status(name) == Some(Status::Failed))
            {
                return Ok(run);
            }
        }
        self.run_one(subject, question.check).await
    }
}
