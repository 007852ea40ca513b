//! Tasks that come back on a schedule.

use croner::Cron;

use super::definition::Task;
use super::written::WrittenTask;
use crate::input::{Problem, yaml};

/// A task in `.galley/tasks/`, for which an issue is opened on a schedule.
pub struct Recurring {
    pub title: String,
    pub schedule: Cron,
}

impl Recurring {
    pub fn read(path: &str, text: &str) -> Result<Self, Problem> {
        Ok(Self {
            title: Task::from_file(path, text)?.title,
            schedule: schedule(text).map_err(|problem| problem.in_file(path))?,
        })
    }
}

fn schedule(text: &str) -> Result<Cron, Problem> {
    let fix = "Give it one of five fields, such as `schedule: \"0 6 * * 1\"`.";
    let Some(written) = yaml::read::<WrittenTask>(text)?.schedule else {
        return Err(Problem::new("it has no `schedule`", fix));
    };
    written
        .value
        .parse()
        .map_err(|error| written.problem(format!("`schedule` is no cron expression: {error}"), fix))
}
