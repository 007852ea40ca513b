//! Makes a blind spot of whatever a change's size keeps from the gates or from the supervisor.

use anyhow::Result;

use super::change::ChangeAnalysis;
use super::results::{GateResults, WaiverPolicy};
use super::runner::CheckRunner;
use crate::task::{BlindSpot, WaiverCause};

pub async fn run(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    policy: WaiverPolicy<'_>,
    results: &mut GateResults,
) -> Result<()> {
    let unread = change.files.iter().filter(|file| file.hides_something());
    let paths: Vec<_> = unread.map(|file| file.path().to_owned()).collect();
    if !paths.is_empty() {
        let spot = BlindSpot::NotRead { paths };
        results.waivers.push(WaiverCause::BlindSpot(spot));
    }
    // The other two are limits of the supervisor's prompt.
    if matches!(policy, WaiverPolicy::NeedReasons(_)) {
        return Ok(());
    }
    let paths = std::mem::take(&mut results.files_with_unlisted_leads);
    if !paths.is_empty() {
        let spot = BlindSpot::LeadsNotShown { paths };
        results.waivers.push(WaiverCause::BlindSpot(spot));
    }
    let test_paths = &runner.standards().quality.test_paths;
    let repository = runner.repository();
    let paths = repository
        .unseen_in_review(&change.base, &change.tree, test_paths)
        .await?;
    if !paths.is_empty() {
        let spot = BlindSpot::NotShown { paths };
        results.waivers.push(WaiverCause::BlindSpot(spot));
    }
    Ok(())
}
