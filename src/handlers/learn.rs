//! `/galley learn`. It only reads the task, so it needs no claim on it.

use anyhow::Result;

use super::{Job, borrow, give_back};
use crate::engine::ending_of;
use crate::eval::Agents;
use crate::eval::learn::{Experience, Learnt, learn};
use crate::forge::Forge;
use crate::report::markdown::text;
use crate::task::{Ending, Outcome};

const NOTHING_KNOWN: &str = "Galley has no record of this issue, as it keeps none once an issue is closed. \
    Comment `/galley learn` on the pull request instead.";

impl Job<'_> {
    /// The command `id` was said `on` an issue or a pull request. `issue` is the task's, while its state is kept.
    pub(super) async fn learn(&mut self, on: u64, id: &str, issue: Option<u64>) -> Result<Ending> {
        if self.github.has_answered(on, id).await? {
            return Ok(Outcome::Skipped.because("The command has its answer already."));
        }
        let (answer, ending) = match self.look_back(on, id, issue).await {
            Ok(answer) => (answer, Outcome::Skipped.because("The command is answered.")),
            Err(error) => {
                let ending = ending_of(&error, self.means.evidence.secrets());
                // No schedule resumes a retrospective, so an outage is a failure too.
                (
                    format!(
                        "Galley could not hold the retrospective. {}",
                        text(&ending.reason, 2000)
                    ),
                    Outcome::Failed.because(ending.reason),
                )
            }
        };
        self.github.answer(on, id, &answer).await.map(|()| ending)
    }

    async fn look_back(&mut self, on: u64, id: &str, issue: Option<u64>) -> Result<String> {
        let record = if let Some(issue) = issue {
            self.slot(issue).await?.record
        } else {
            None
        };
        let pull = if issue == Some(on) {
            record
                .as_ref()
                .and_then(|it| it.shown.pull)
                .map(|pull| pull.0)
        } else {
            Some(on)
        };
        let remarks = match (pull, &record) {
            (Some(pull), _) => self.github.remarks(pull).await?,
            (None, Some(_)) => self
                .github
                .read_issue(on, &self.label, None)
                .await
                .map(|_| Vec::new())?,
            (None, None) => return Ok(NOTHING_KNOWN.into()),
        };
        let ((base, tip), branch) = (self.github.default_branch()?, format!("galley/learn-{id}"));
        let opened = |pull: u64| format!("Galley proposes changes to the standards in #{pull}.");
        self.github.read_branches(&base, &branch).await?;
        if let Some(pull) = self.github.shown().pull {
            return Ok(opened(pull.0));
        }
        // Borrowed, because that hides the token which the checkout may hold.
        let mut workspace = borrow(&self.checkout).await?;
        let answer = async {
            let repository = &workspace.repository.clone();
            let tip = repository.obtain(self.github.remote(), &tip).await?;
            let limits = repository.standards(&tip.tree).await?.environment.limits;
            let agents = Agents::new(
                self.means.clone(),
                workspace.account().cloned(),
                limits.allowance(),
            );
            let experience = Experience {
                source: format!("#{on}"),
                records: Vec::from_iter(record),
                remarks,
            };
            Ok(
                match learn(&agents, &mut workspace, &tip, &experience).await? {
                    Learnt::Nothing(why) => why,
                    Learnt::Proposal(it) => opened(
                        it.open(
                            &mut self.github,
                            repository,
                            [&base, &branch],
                            &self.means.author,
                        )
                        .await?,
                    ),
                },
            )
        };
        let answer = answer.await;
        give_back(workspace).await;
        answer
    }
}
