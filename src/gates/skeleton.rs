//! Measures a skeleton: it touches only tests, and they load but do not pass.

use anyhow::Result;

use super::bench::Bench;
use super::lab::Subject;
use super::survey::Survey;
use crate::contract::Task;
use crate::ids::TreeId;
use crate::review::Outline;
use crate::text::fenced;

const MAX_NAMED: usize = 30;

impl Bench<'_> {
    /// What is wrong with the skeleton in `tree`, which was written on top of `start`.
    pub async fn skeleton_faults(
        &mut self,
        outline: &mut Outline,
        task: &Task,
        start: &TreeId,
        tree: &TreeId,
    ) -> Result<Vec<String>> {
        let (quality, repository) = (self.lab.standards.quality.clone(), self.repository());
        let survey = Survey::take(&repository, start, tree, &quality.test_paths).await?;
        let source = survey
            .files
            .iter()
            .filter(|file| !file.changes_only_tests())
            .take(MAX_NAMED);
        let faults: Vec<_> = source
            .map(|it| format!("`{}` is not a test. Put it back as it was.", it.path()))
            .collect();
        if !faults.is_empty() {
            return Ok(faults);
        }
        let checks: Vec<_> = quality
            .checks
            .iter()
            .filter(|check| check.report.is_some())
            .collect();
        let runs = self
            .run(Subject::new(tree, "the skeleton"), &checks)
            .await?;
        let mut faults = outline.confirm(
            task,
            &runs.iter().map(|run| run.suite()).collect::<Vec<_>>(),
        );
        if !faults.is_empty() {
            faults.extend(
                runs.iter()
                    .map(|run| format!("`{}` printed:\n{}", run.command, fenced(&run.output, ""))),
            );
        }
        Ok(faults)
    }
}
