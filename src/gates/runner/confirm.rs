//! Tries again, with nothing else running, the tests of a run that cannot be taken at its word.

use std::rc::Rc;

use anyhow::Result;

use super::check_run::CheckRun;
use super::check_runner::CheckRunner;
use super::query::{Reference, TestQuery};
use super::request::RunRequest;
use crate::contract::Check;
use crate::lang::TestName;

impl CheckRunner<'_> {
    /// A new narrow run of `tests`, which a full `run` has, on the tree of `request`. `None` if there are none, or the
    /// check cannot be narrowed to them.
    pub(super) async fn run_part(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
        run: &CheckRun,
        tests: &[TestName],
    ) -> Result<Option<Rc<CheckRun>>> {
        let RunRequest { tree, role, .. } = request;
        let query = TestQuery {
            check,
            tree,
            role,
            tests: &Vec::from_iter(tests),
            files: &[],
            reference: Reference { tree, role, run },
        };
        let narrowings = query.narrowings(self).await?;
        let Some(narrowing) = narrowings.first() else {
            return Ok(None);
        };
        let running = self.run_narrow(query.request().again(), check, narrowing);
        Ok(Some(Box::pin(running).await?))
    }

    /// Whether `run`, which was made beside another job, is what the check does by itself. Only the `doubted` tests
    /// are tried again.
    pub(super) async fn holds_alone(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
        run: &CheckRun,
        doubted: &[TestName],
    ) -> Result<bool> {
        if run.fault().is_some() {
            return Ok(false);
        }
        let again = self.run_part(request, check, run, doubted).await?;
        let is_alike = |test| {
            again.as_ref().is_some_and(|again| {
                again.status(test).is_some() && again.seen(test) == run.seen(test)
            })
        };
        Ok(doubted.iter().all(is_alike))
    }
}
