//! Which pull requests conflict with their base.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::repository::GitHub;
use crate::host::wait;
use crate::ids::PullNumber;

/// GitHub starts to work out whether a pull request merges only when it is asked, so it is asked again after these.
const DELAYS: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_secs(3),
    Duration::from_secs(10),
];
const PULLS_IN_A_QUERY: usize = 50;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    state: String,
    is_draft: bool,
    mergeable: String,
}

/// Those of `pulls` that are open and ready, and conflict. One of which GitHub cannot tell in time is left for later.
pub async fn among(github: &GitHub, pulls: &[PullNumber]) -> Result<BTreeSet<PullNumber>> {
    let mut conflicting = BTreeSet::new();
    let mut unknown = pulls.to_vec();
    for delay in DELAYS {
        if unknown.is_empty() {
            break;
        }
        wait(delay).await;
        for numbers in std::mem::take(&mut unknown).chunks(PULLS_IN_A_QUERY) {
            for (number, pull) in read(github, numbers).await? {
                match pull.mergeable.as_str() {
                    _ if pull.state != "OPEN" || pull.is_draft => {}
                    "CONFLICTING" => conflicting.extend([number]),
                    "UNKNOWN" => unknown.push(number),
                    _ => {}
                }
            }
        }
    }
    Ok(conflicting)
}

async fn read(github: &GitHub, numbers: &[PullNumber]) -> Result<Vec<(PullNumber, Pull)>> {
    let fields: String = numbers
        .iter()
        .map(|number| {
            format!("p{number}: pullRequest(number: {number}) {{ state isDraft mergeable }} ")
        })
        .collect();
    let query = format!(
        "query Conflicts($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields}}} }}"
    );
    let (mut pulls, _): (HashMap<String, Option<Pull>>, _) = github
        .query_with_absences(&query, json!({}))
        .await
        .trying_to("see which pull requests conflict", Permission::PullRequests)?;
    Ok(numbers
        .iter()
        .filter_map(|number| Some((*number, pulls.remove(&format!("p{number}"))??)))
        .collect())
}
