//! The parent of a series gives each part its issue.

use anyhow::{Context, Result};
use tracing::info;

use crate::forge::Forge;
use crate::report;
use crate::task::{Event, Record};

const NO_SERIES: &str = "The task has no approved split";

pub async fn open_part(record: &Record, index: usize, forge: &impl Forge) -> Result<Event> {
    let series = record.series.as_ref().context(NO_SERIES)?;
    let wanted = report::part_issue(record, index).context(NO_SERIES)?;
    info!("Opening an issue for part {}: {}", index + 1, wanted.title);
    let previous = series.parts[..index].last().and_then(|part| part.number());
    let issue = forge.open_part(&wanted, previous).await?;
    Ok(Event::PartOpened { index, issue })
}

pub async fn link_part(record: &Record, index: usize, forge: &impl Forge) -> Result<Event> {
    let series = record.series.as_ref().context(NO_SERIES)?;
    forge.link_part(series, index).await?;
    Ok(Event::PartLinked(index))
}
