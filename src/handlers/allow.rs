//! `/galley allow`: which of the paths that a writer names can be opened to a task.

use anyhow::Result;

use super::job::Job;
use super::runner;
use crate::contract::{is_galleys_own, is_workflow};
use crate::forge::github::branches;
use crate::input::yaml::{At, path_patterns};
use crate::report::answers;

/// The patterns in their normal form, or else the answer that says why they cannot be allowed.
pub async fn read(job: &Job, written: &[String]) -> Result<Result<Vec<String>, String>> {
    let written: Vec<_> = written
        .iter()
        .map(|path| At {
            value: path.clone(),
            line: None,
        })
        .collect();
    let paths = match path_patterns(&written) {
        Ok(paths) if paths.is_empty() => return Ok(Err(answers::NAME_PATHS.into())),
        Ok(paths) => paths,
        Err(problem) => return Ok(Err(answers::not_a_path(&problem))),
    };
    if paths.iter().any(|path| is_galleys_own(path)) {
        return Ok(Err(answers::OWN_FOLDER_STAYS_CLOSED.into()));
    }
    if paths.iter().any(|path| is_workflow(path)) {
        // Any such read tells whose the token is.
        branches::default_branch(&job.github).await?;
        if job.github.has_jobs_token() || runner::input("app_id").is_some() {
            return Ok(Err(answers::TOKEN_CHANGES_NO_WORKFLOW.into()));
        }
    }
    Ok(Ok(paths))
}
