//! Looks at the other tasks that a task depends on: what blocks it, its series, or its parts.

use anyhow::Result;

use crate::forge::Forge;
use crate::task::{Blocker, Clearance, Event, Record};
use crate::workspace::Repository;

/// The event that brings the record up to date with other tasks. `None` if they cannot matter to it now.
/// `known_blockers` were read a moment ago.
pub async fn look(
    forge: &impl Forge,
    repository: &Repository,
    record: &Record,
    known_blockers: Option<Vec<Blocker>>,
) -> Result<Option<Event>> {
    if let Some(series) = &record.series {
        return Ok(Some(Event::Surveyed(
            forge.survey(repository, series).await?,
        )));
    }
    if record.halt.is_some() && record.hold().is_none() {
        return Ok(None);
    }
    let known = record.clearance.membership.as_ref();
    let membership = forge.membership(repository, known).await?;
    let mut blockers = match known_blockers {
        // A link holds a task only until its work has begun.
        _ if !record.attempts.is_empty() => Vec::new(),
        Some(blockers) => blockers,
        None => forge.blockers().await?,
    };
    // A part goes by whether those before it are merged. Their issues may be open a while longer.
    if let Some(membership) = &membership {
        blockers.retain(|blocker| !membership.comes_after(blocker));
    }
    Ok(Some(Event::Cleared(Clearance {
        blockers,
        membership,
    })))
}
