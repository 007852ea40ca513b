//! `galley plan`: the plan for a task on the user's own machine, as files for `galley run`. To run them is to approve.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::local_task::LocalTask;
use super::queue::{self, Entry};
use super::task_names::{TaskNames, slug};
use super::terminal::print;
use crate::contract::Plan;
use crate::engine::Interrupt;
use crate::input::InvalidInput;
use crate::report::{self, task_file};
use crate::sandbox::Account;
use crate::task::{Outcome, PlanStage, Record, TaskText};

#[derive(clap::Args)]
pub struct Options {
    /// A design or a task, in Markdown or YAML
    file: PathBuf,
    /// What you want of the plan, or your answer to a question
    request: Vec<String>,
    /// The folder for the task files. Default: beside the file, with `.tasks` for its extension
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub async fn main(Options { file, request, out }: Options) -> Result<Outcome> {
    let text = LocalTask::read(&file)?;
    let request = Some(request.join(" ")).filter(|request| !request.trim().is_empty());
    let entries = queue::entries().await?;
    let name = TaskNames::of(&entries).assign(&text)?;
    let known = entries.iter().find(|entry| entry.name == name);
    if known.is_some_and(|entry| entry.state.ready_commit().is_some()) {
        bail!(InvalidInput(format!(
            "The task `{name}` is done, so there is nothing to plan. To ask more of it, use `galley retry`."
        )));
    }
    let earlier = known.and_then(|entry| entry.state.record.as_ref());

    let (record, cost) = match earlier {
        Some(record)
            if request.is_none() && known.is_some_and(|entry| has_plan_for(entry, &text)) =>
        {
            (record.clone(), "none, since the plan is unchanged".into())
        }
        Some(_) | None => {
            let task = LocalTask::plan(name, text, request);
            let result = task
                .work(
                    Path::new("."),
                    Account::unprivileged()?,
                    &Interrupt::on_signals()?,
                )
                .await;
            if !result.record.as_ref().is_some_and(Record::awaits_approval) {
                result.log();
                return Ok(result.ending.outcome);
            }
            let record = result.record.expect("it was there a moment ago");
            let before = earlier.map(Record::usage).unwrap_or_default();
            let cost = report::cost(record.usage().since(before));
            (record, cost)
        }
    };
    let plan = record
        .proposal
        .at(PlanStage::Waiting)
        .context("The planner left no plan")?;
    print(&report::plan::page(&record, plan));

    let folder = out.unwrap_or_else(|| file.with_extension("tasks"));
    let old_files =
        earlier.and_then(|record| Some(files_of(record, record.proposal.plan.as_ref()?)));
    let paths = write(
        &folder,
        &files_of(&record, plan),
        &old_files.unwrap_or_default(),
    )?;
    print(
        &paths
            .iter()
            .map(|path| format!("Wrote {}\n", path.display()))
            .collect::<String>(),
    );
    print(&format!(
        "Cost: {cost}\nTo approve the plan and start: galley run {}",
        folder.display()
    ));
    Ok(Outcome::NeedsInput)
}

/// Whether a plan waits that was drafted from this very text. It is then shown again at no cost.
fn has_plan_for(entry: &Entry, text: &TaskText) -> bool {
    entry.text() == Some(text)
        && entry
            .state
            .record
            .as_ref()
            .is_some_and(Record::awaits_approval)
}

/// A file of a plan, by its name in the plan's folder.
#[derive(PartialEq)]
struct TaskFile {
    name: String,
    text: String,
}

fn files_of(record: &Record, plan: &Plan) -> Vec<TaskFile> {
    let plan = plan.clone().with_tasks(&record.contract.task.title);
    let numbered = plan.tasks.iter().zip(1..);
    let names: Vec<_> = numbered
        .map(|(task, number)| format!("{number:02}-{}.yaml", slug(&task.title.to_lowercase())))
        .collect();
    (0..names.len())
        .map(|index| TaskFile {
            name: names[index].clone(),
            text: task_file::for_folder(record, &plan, index, &names),
        })
        .collect()
}

/// Puts `files` in place of `old_files`, which the last draft gave. A task that the user has written or edited there
/// is never lost, and never run by mistake with the new ones.
fn write(folder: &Path, files: &[TaskFile], old_files: &[TaskFile]) -> Result<Vec<PathBuf>> {
    let cannot_write = || format!("{} cannot be written", folder.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    let present = LocalTask::files_in(folder)?;
    for path in &present {
        let found = TaskFile {
            name: path.file_name().unwrap_or_default().display().to_string(),
            text: fs::read_to_string(path).unwrap_or_default(),
        };
        if !files.contains(&found) && !old_files.contains(&found) {
            bail!(InvalidInput(format!(
                "{} is not as Galley wrote it. Move the folder away or give `--out`, and run `galley plan` again without a \
                 request: the plan is kept.",
                path.display()
            )));
        }
    }
    for path in present {
        fs::remove_file(path).with_context(cannot_write)?;
    }
    let mut paths = Vec::new();
    for file in files {
        let path = folder.join(&file.name);
        fs::write(&path, &file.text).with_context(cannot_write)?;
        paths.push(path);
    }
    Ok(paths)
}
