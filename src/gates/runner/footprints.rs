//! Watches a row of checks, to see what each writes and which of that the later ones open.

use anyhow::Result;

use super::check_run::CheckRun;
use super::check_runner::Outlet;
use super::needs::Footprint;
use crate::contract::Check;
use crate::workspace::{Census, Entries, Workspace};

pub struct Footprints {
    census: Census,
    pub so_far: Vec<Footprint>,
}

impl Footprints {
    pub async fn start(workspace: &Workspace, shared_paths: &[String]) -> Result<Self> {
        Ok(Self {
            census: Census::take(workspace, shared_paths).await?,
            so_far: Vec::new(),
        })
    }

    /// Awaits `running`, which runs `check` with this `outlet`.
    pub async fn watch(
        mut self,
        check: &Check,
        outlet: &Outlet,
        running: impl Future<Output = Result<CheckRun>>,
    ) -> Result<(Self, CheckRun)> {
        let mut left = Entries::default();
        for file in self.so_far.iter().flat_map(|earlier| &earlier.written) {
            left.add(file.path.clone(), file.path.parent().unwrap_or(&file.path));
        }
        let (run, read) = left.read_during(running).await?;
        let run = run?;
        let (census, written) = self.census.repeat().await?;
        self.census = census;
        self.so_far.push(Footprint {
            check: check.id.clone(),
            reports_tests: run.has_tests(),
            passed_offline: run.is_clean() && outlet.was_offline(),
            written,
            opened: read.map(|read| read.files),
        });
        Ok((self, run))
    }
}
