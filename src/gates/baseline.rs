//! The checks on the base alone, which shows whether a profile works.

use std::rc::Rc;

use anyhow::Result;

use super::Bench;
use super::lab::Subject;
use crate::review::CheckRun;

impl Bench<'_> {
    /// One run for each of the profile's checks, in their order.
    pub async fn baseline(&mut self) -> Result<Vec<Rc<CheckRun>>> {
        let (tree, checks) = (
            self.lab.base.tree.clone(),
            self.lab.standards.quality.checks.clone(),
        );
        self.run(
            Subject::new(&tree, "the base"),
            &checks.iter().collect::<Vec<_>>(),
        )
        .await
    }
}
