//! The executor makes an attempt.

use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::base::run_base;
use super::finding_tests::{keep_tests, starting_tree};
use super::screen::screen;
use super::tools::Tools;
use crate::agent::{Agent, Meter, Prompt, Role, TurnRecorder};
use crate::contract::Claim;
use crate::engine::ending::ending_of;
use crate::engine::journal::attempt_folder;
use crate::evidence::Evidence;
use crate::gates;
use crate::ids::TreeId;
use crate::report;
use crate::task::{Behaviors, Ending, Event, Outcome, Record};
use crate::trace::{Observed, Usage};
use crate::workspace::{Capture, Repository, Workspace};

/// How the executor's turn ended.
enum TurnEnd {
    Claimed(Claim),
    CutOff(Ending),
}

pub async fn execute(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    // A mistake in the supervisor's prompt should show before the executor is paid for.
    tools.prompts.rehearse(Role::Supervisor, record)?;
    let base_checks = run_base(record, workspace, tools).await?;
    let number = record.settled() + 1;
    info!(
        "Attempt {number} of {}: the executor is working",
        record.last_number()
    );
    let evidence = attempt_folder(&tools.context.evidence, number);
    let base = &record.origin.base;
    let prompt = tools.prompts.executor(record, &base_checks)?;
    let start = starting_tree(record, &workspace.repository, evidence.secrets()).await?;
    let runner = tools.check_runner(record, workspace)?;
    runner
        .logging_to(evidence.folder("set-up"))
        .prepare(&start)
        .await?;

    let mut executor = match tools.executor.take() {
        Some(executor) => executor,
        None => tools.new_agent(Role::Executor, record, workspace)?,
    };
    executor.meter().allow(record.allowance());
    // Recording looks at the checkout after every command, so it is done only if a rule needs it.
    if !record.contract.standards.quality.behaviors.is_empty() {
        executor.recorder = Some(TurnRecorder::new(workspace).await?);
    }
    let turn_end = take_turn(&mut executor, record, workspace, tools, &prompt, &evidence).await;
    let recorder = executor.recorder.take();
    tools.executor = Some(executor);

    let Capture { mut tree, left_out } = workspace.capture().await?;
    let left_out: Vec<_> = evidence.secrets().scrub(&left_out)?;
    for line in report::left_out(&left_out) {
        info!("  left out of the commit. {line}");
    }
    if let TurnEnd::CutOff(ending) = &turn_end
        && tree == start
    {
        return Ok(Event::Halted(ending.clone()));
    }
    if let TurnEnd::Claimed(claim) = &turn_end {
        tree = keep_tests(record, &workspace.repository, &start, tree, claim).await?;
    }
    workspace
        .repository
        .write_patch(&base.tree, &tree, &evidence)
        .await;
    let usage = tools.take_usage();
    let claim = match turn_end {
        TurnEnd::Claimed(claim) => claim,
        // What an executor wrote before it was cut off is work too.
        TurnEnd::CutOff(ending) => {
            return Ok(Event::CutOff {
                tree,
                usage,
                ending,
            });
        }
    };
    let turn = Turn {
        claim: &claim,
        start: &start,
        tree: &tree,
        usage,
    };
    Ok(
        match judge_behaviors(record, &workspace.repository, recorder, turn, &evidence).await {
            Ok(behaviors) => Event::Attempted {
                tree,
                left_out,
                claim,
                behaviors,
                usage,
            },
            Err(error) => Event::CutOff {
                tree,
                usage,
                ending: ending_of(&error, evidence.secrets()),
            },
        },
    )
}

/// Lets the executor work until it answers or is stopped, and saves its files now and then.
async fn take_turn(
    executor: &mut Agent,
    record: &Record,
    workspace: &Workspace,
    tools: &Tools<'_>,
    prompt: &Prompt,
    evidence: &Evidence,
) -> TurnEnd {
    let meter = executor.meter().clone();
    let time_limit = record
        .contract
        .task
        .timeout_ms
        .map_or(Duration::MAX, Duration::from_millis);
    let answer = tokio::select! {
        answer = executor.ask(prompt, evidence, |_| None) => answer,
        () = tokio::time::sleep(time_limit) => {
            let reason = "The executor ran past the task's `timeout_ms`.";
            return TurnEnd::CutOff(Outcome::NeedsHuman.because(reason));
        }
        never = tools.offer_drafts(async || draft(record, workspace, tools, &meter).await) => match never {},
    };
    let ending = match answer {
        Ok(Ok(claim)) => return TurnEnd::Claimed(claim),
        Ok(Err(stop)) => stop.ending(),
        Err(error) => ending_of(&error, evidence.secrets()),
    };
    TurnEnd::CutOff(tools.interrupt.reason().unwrap_or(ending))
}

/// The record as it would be if the executor were cut off now.
async fn draft(
    record: &Record,
    workspace: &Workspace,
    tools: &Tools<'_>,
    meter: &Meter,
) -> Result<Record> {
    let tree = {
        // Git is about to read, as Galley, files that the agent could otherwise swap for links.
        let _frozen = tools.agents.sandbox.freeze().await?;
        workspace.peek().await?
    };
    let mut draft = record.clone();
    draft.apply(Event::Progressed {
        tree,
        usage: meter.usage(),
    });
    let screened = screen(&draft, &workspace.repository, tools.context).await?;
    draft.apply(screened);
    Ok(draft)
}

/// A finished turn of the executor.
struct Turn<'a> {
    claim: &'a Claim,
    /// The files that it was given, and those that it left.
    start: &'a TreeId,
    tree: &'a TreeId,
    usage: Usage,
}

/// Holds the turn to the profile's `behaviors`. This cannot wait for the gates, since traces are not saved.
async fn judge_behaviors(
    record: &Record,
    repository: &Repository,
    recorder: Option<TurnRecorder>,
    turn: Turn<'_>,
    evidence: &Evidence,
) -> Result<Behaviors> {
    let Some(recorder) = recorder else {
        return Ok(Behaviors::default());
    };
    let rules = &record.contract.standards.quality.behaviors;
    let start = &record.origin.start().tree;
    let observed = Observed {
        answer: serde_json::to_value(turn.claim)?,
        usage: turn.usage,
        ..recorder.finish(start, turn.tree, rules).await?
    };

    // Files may have changed between the last finished turn and this one, by a merge or a turn that was cut off.
    let last_judged = record.behaviors.tree.as_ref().unwrap_or(start);
    let between_turns = match repository.changes(last_judged, turn.start).await {
        Ok(changes) => changes,
        // An earlier run need not have saved that tree.
        Err(_) => repository.changes(start, turn.start).await?,
    };
    let between_turns = between_turns
        .into_iter()
        .map(|change| change.path)
        .collect();

    let observed = evidence.secrets().scrub(&observed)?;
    Ok(gates::judge_behaviors(
        &record.behaviors,
        rules,
        between_turns,
        &observed,
        turn.tree.clone(),
    ))
}
