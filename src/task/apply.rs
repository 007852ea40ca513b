//! The one writer of the record. It does no I/O, so every transition can be tested as a plain function.

use super::acceptance;
use super::amendment::Amendment;
use super::apply_plan::{
    approve, ask_for_plan, renew_series_limit, series_of, take_clearance, take_plan, take_survey,
};
use super::attempt::Attempt;
use super::contribution_rules::{ask_for_fix, confine_outsider, take_head};
use super::event::{Event, Merge};
use super::findings::Review;
use super::next::{conclusion, heeds_ci};
use super::outcome::{Ending, Outcome};
use super::proposal::PlanStage;
use super::record::{Record, Round, Shown};
use super::step::Step;
use super::thread_replies::note_replies;
use crate::contract::{Claim, Contract, Criterion, EvidenceKind, Task, Verdict, same_id};
use crate::ids::{CommitId, TreeId};
use crate::trace::Usage;

/// CI that keeps failing is likely not the change's fault.
const MAX_CI_FAILURES: usize = 3;
/// Each mend costs a turn and a review, and a pull request that needs more is not being merged.
const MAX_MENDS: u32 = 3;

impl Record {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Planned(plan) => take_plan(self, plan),
            Event::PartOpened { index, issue } => series_of(self).parts[index].issue = Some(issue),
            Event::PartLinked(index) => series_of(self).parts[index].is_linked = true,
            Event::SkeletonWritten(skeleton) => self.skeleton = Some(skeleton),
            Event::Attempted {
                tree,
                left_out,
                claim,
                behaviors,
                usage,
            } => {
                self.behaviors = behaviors;
                add_attempt(self, tree, Some(claim), usage);
                last_attempt(self).left_out = left_out;
                note_replies(self);
            }
            Event::Progressed { tree, usage } => add_attempt(self, tree, None, usage),
            Event::CutOff {
                tree,
                usage,
                ending,
            } => {
                add_attempt(self, tree, None, usage);
                halt(self, ending);
            }
            Event::Screened { screening, salvage } => {
                let attempt = last_attempt(self);
                attempt.screening = Some(screening);
                attempt.salvage = salvage;
            }
            Event::GatesRan(report) => last_attempt(self).gate_report = Some(report),
            Event::GatesRanWithoutOutput {
                tree,
                output,
                report,
            } => {
                let attempt = last_attempt(self);
                attempt.tree = tree;
                attempt.left_out.push(output);
                attempt.gate_report = Some(report);
            }
            Event::Committed { attempt, commit } => {
                self.attempts[attempt].parents = self.next_parents();
                self.attempts[attempt].commit = Some(commit);
                self.parents.clear();
            }
            Event::Reviewed {
                verdict,
                findings_in_diff,
                failing,
                usage,
            } => {
                let review = review_of(self, verdict, &findings_in_diff, failing);
                let attempt = last_attempt(self);
                attempt.review = Some(review);
                attempt.usage += usage;
            }
            Event::LeftUnsupervised(reason) => last_attempt(self).unsupervised = Some(reason),

            Event::Halted(ending) => halt(self, ending),
            Event::StepFailed { step, ending } => note_failure(self, &step, ending),
            Event::Spent(usage) => self.planning += usage,
            Event::ModelsAnswered(models) => {
                self.models.executor = models.executor.or(self.models.executor.take());
                self.models.supervisor = models.supervisor.or(self.models.supervisor.take());
            }
            Event::Attached { attachments, notes } => {
                self.attachments = Some(attachments);
                add_notes(self, notes);
            }
            Event::HostsBlocked(advice) => self.blocked_hosts = Some(advice),
            Event::Published(shown) => note_published(self, shown),
            Event::SignaturesDemanded => demand_signatures(self),

            Event::Loaded => fall_back_to_salvage(self),
            Event::PauseLifted => {
                self.halt.take_if(|halt| halt.outcome == Outcome::Paused);
            }
            Event::Retried { request } => retry(self, request),
            Event::Allowed(paths) => allow(self, paths),
            Event::Insisted => self.round.is_retry = true,
            Event::PlanAsked { request } => ask_for_plan(self, request),
            Event::PlanApproved(id) => approve(self, &id),
            Event::Surveyed(survey) => take_survey(self, survey),
            Event::Cleared(clearance) => take_clearance(self, clearance),
            Event::ConflictArose => note_conflict(self),
            Event::LeftAlone => self.round.is_left_alone = true,
            Event::CiFailed {
                commit,
                workflow,
                log,
            } => note_ci_failure(self, &commit, workflow, log),
            Event::Contributed(head) => take_head(self, *head),
            Event::FixAsked(failed_ci) => ask_for_fix(self, failed_ci),
            Event::TaskEdited(task) => replace_task(self, *task),
            Event::ContractRenewed(contract) => renew_contract(self, *contract),
            Event::RepliesRead(replies) => self.replies = replies,
            Event::BaseRenamed(name) => self.origin.base_branch = name,
            Event::BranchDisowned(tip) => {
                // Pushes only fast-forward, so the old work stays as history.
                self.parents = vec![tip.clone(), self.origin.base.commit.clone()];
                self.disowned = Some(tip);
            }
            Event::BranchReplaced => {
                self.shown = Shown::default();
                self.disowned = None;
            }
            Event::Merged(merge) => take_merge(self, merge),
        }
    }
}

fn last_attempt(record: &mut Record) -> &mut Attempt {
    let last = record.attempts.last_mut();
    last.expect("`next` asks for these steps only after an attempt")
}

/// Adds an attempt in place of any unfinished one, whose cost it takes over.
fn add_attempt(record: &mut Record, tree: TreeId, claim: Option<Claim>, mut usage: Usage) {
    for unfinished in record.attempts.split_off(record.settled()) {
        usage += unfinished.usage;
    }
    let amendments_heard = record.amendments.len();
    record
        .attempts
        .push(Attempt::new(tree, claim, amendments_heard, usage));
}

/// Numbers the verdict's findings, and works out what stands between the last attempt and acceptance.
fn review_of(
    record: &Record,
    mut verdict: Verdict,
    findings_in_diff: &[usize],
    mut failing: Vec<String>,
) -> Review {
    let mut ledger = record.ledger(record.attempts.len());
    ledger.number(&mut verdict.findings);
    let claim = record.attempts.last().and_then(|last| last.claim.as_ref());
    // No word resolves a finding whose test fails, unless it was disputed. On somebody else's change, a writer
    // does that in its thread.
    for id in &failing {
        let is_answered =
            record.contribution.is_some() && record.replies.iter().any(|reply| reply.about == *id);
        if !is_answered && !claim.is_some_and(|claim| claim.disputes_finding(id)) {
            verdict.resolved.retain(|given| !same_id(given, id));
        }
    }
    ledger.enter(&verdict);
    let withdrawn = failing.extract_if(.., |id| !ledger.is_open(id)).collect();
    let reproduced = verdict
        .findings
        .iter()
        .filter(|finding| finding.test.is_some());
    failing.extend(reproduced.map(|finding| finding.id().to_owned()));

    let report = record
        .attempts
        .last()
        .and_then(|last| last.gate_report.as_ref());
    let report = report.expect("`next` asks for a review only after the gates");
    let shortfalls =
        acceptance::shortfalls(&record.contract, report, &verdict, &ledger.open, &failing);
    let in_diff = findings_in_diff
        .iter()
        .map(|&index| &verdict.findings[index]);
    let anchored = in_diff.map(|finding| finding.id().to_owned()).collect();
    Review {
        withdrawn,
        ..Review::new(verdict, anchored, shortfalls)
    }
}

fn halt(record: &mut Record, ending: Ending) {
    if ending.replaces(record.halt.as_ref()) {
        record.halt = Some(ending);
    }
}

/// The first failure halts the record. A halted record still screens and commits its last work, and if one of
/// those steps fails too, the loop must not ask for it for ever.
fn note_failure(record: &mut Record, step: &Step, ending: Ending) {
    if record.halt.is_none() {
        record.halt = Some(ending);
        return;
    }
    match step {
        // Work that cannot be screened must not leave the runner. The evidence has its patch.
        Step::Screen => {
            if let Some(dropped) = record.attempts.pop() {
                record.planning += dropped.usage;
            }
        }
        // Work that cannot be committed waits in the state.
        Step::Commit(_) => record.halt = Some(Outcome::Paused.because(ending.reason)),
        Step::Plan
        | Step::OpenPart(_)
        | Step::LinkPart(_)
        | Step::Skeleton
        | Step::Execute
        | Step::RunGates
        | Step::Review
        | Step::Finish(_) => {}
    }
}

fn add_notes(record: &mut Record, notes: Vec<String>) {
    let known = &mut record.contract.standards.notes;
    for note in notes {
        if !known.contains(&note) {
            known.push(note);
        }
    }
}

/// Keeps what is known when the forge knows less, as it does once a pull request is closed.
fn note_published(record: &mut Record, shown: Shown) {
    if shown.pull.is_some() {
        record.shown.pull = shown.pull;
    }
    if shown.pushed.is_some() {
        record.shown.pushed = shown.pushed;
    }
}

/// Forgets the commits that are not yet pushed, so that the forge makes them again and signs them.
fn demand_signatures(record: &mut Record) {
    if record.signs {
        return;
    }
    record.signs = true;
    let pushed = record.shown.pushed.as_ref();
    let kept = pushed.map_or(0, |pushed| record.attempts_up_to(pushed));
    let mut unpushed = record.attempts[kept..].iter();
    if let Some(first) = unpushed.find(|attempt| attempt.commit.is_some()) {
        record.parents = first.parents.clone();
    }
    forget_commits_after(record, kept);
}

fn forget_commits_after(record: &mut Record, kept_attempts: usize) {
    for attempt in record.attempts.iter_mut().skip(kept_attempts) {
        attempt.commit = None;
    }
}

/// A run that did not make the last attempt has only the part of it that was safe to save.
fn fall_back_to_salvage(record: &mut Record) {
    if let Some(last) = record.attempts.last_mut()
        && let Some(salvage) = &last.salvage
    {
        last.tree = salvage.clone();
    }
}

/// Goes on with fresh limits.
fn retry(record: &mut Record, request: Option<String>) {
    let is_planning = matches!(record.proposal.stage, PlanStage::Due | PlanStage::Waiting);
    if is_planning && request.is_some() {
        return ask_for_plan(record, request);
    }
    let question = conclusion(record).filter(|ending| ending.outcome == Outcome::NeedsInput);
    record.halt = None;
    record.round = Round::starting_now(record);
    renew_series_limit(record);
    if let Some(text) = request {
        add_request(record, text, question);
    } else if let Some(ending) = conclusion(record)
        && ending.outcome != Outcome::Accepted
        && !record.awaits_approval()
        && !record.waits_for_others()
    {
        // Without news for the executor, the loop would come to the same ending at once.
        record.amendments.push(Amendment::Retry {
            reason: ending.reason,
        });
    }
}

fn allow(record: &mut Record, paths: Vec<String>) {
    let is_accepted = conclusion(record).is_some_and(|ending| ending.outcome == Outcome::Accepted);
    let unprotected = &mut record.contract.task.unprotected;
    unprotected.retain(|known| !paths.contains(known));
    unprotected.extend(paths.clone());
    // Finished work has no use for them, until more is asked.
    if !is_accepted {
        record.amendments.push(Amendment::Allowed { paths });
    }
    retry(record, None);
}

/// Puts a contract that was read again in place of the old one. What writers have opened stays open.
fn renew_contract(record: &mut Record, mut contract: Contract) {
    record.signs |= contract.standards.environment.pr.signed_commits;
    if contract.task.links() != record.contract.task.links() {
        record.attachments = None;
    }
    contract.task.unprotected = std::mem::take(&mut record.contract.task.unprotected);
    record.contract = contract;
    confine_outsider(record);
}

/// Makes a writer's request a criterion. `question` is the ending that the request answers, if there is one.
fn add_request(record: &mut Record, text: String, question: Option<Ending>) {
    let criteria = &mut record.contract.task.criteria;
    let earlier = criteria
        .iter()
        .filter(|criterion| criterion.is_request())
        .count();
    let id = format!("R{}", earlier + 1);
    let asked = question.map(|ending| ending.details.join(" "));
    criteria.push(Criterion {
        id: id.clone(),
        text: text.clone(),
        verification: asked.map(|asked| format!("This answers the questions: {asked}")),
        evidence: EvidenceKind::Review,
    });
    record.amendments.push(Amendment::Request { id, text });
}

fn note_ci_failure(record: &mut Record, commit: &CommitId, workflow: String, log: String) {
    if !heeds_ci(record, commit) {
        return;
    }
    let of_this_round = record.amendments[record.round.amendments..].iter();
    let failures =
        of_this_round.filter(|amendment| matches!(amendment, Amendment::CiFailed { .. }));
    if failures.count() >= MAX_CI_FAILURES {
        let reason = format!("`{workflow}` still fails after {MAX_CI_FAILURES} tries to mend it.");
        halt(record, Outcome::NeedsHuman.because(reason));
    } else {
        record
            .amendments
            .push(Amendment::CiFailed { workflow, log });
    }
}

/// Gives the executor fresh attempts for the merge that follows, but no more money.
fn note_conflict(record: &mut Record) {
    if record.round.mends >= MAX_MENDS {
        let reason = format!(
            "The pull request conflicts with its base again, after {MAX_MENDS} such conflicts were mended."
        );
        halt(record, Outcome::NeedsHuman.because(reason));
    } else {
        record.round.mends += 1;
        record.round.attempts = record.settled();
    }
}

/// Puts an edited task in place of the old one. Writers' requests stay.
fn replace_task(record: &mut Record, mut task: Task) {
    // A series keeps to the text that its plan was approved for. Any other plan has to be drafted again.
    if record.series.is_some() {
        return;
    }
    if record.proposal.stage != PlanStage::NotAsked {
        record.proposal.stage = PlanStage::Due;
    }
    let old_criteria = record.contract.task.criteria.iter();
    task.criteria.extend(
        old_criteria
            .filter(|criterion| criterion.is_request())
            .cloned(),
    );
    task.unprotected = std::mem::take(&mut record.contract.task.unprotected);
    record.contract.task = task;
    record.skeleton = None;
    record.attachments = None;
    record.amendments.push(Amendment::TaskEdited);
}

/// Goes on from the merged tree. It is gated and reviewed again, and goes to the executor only if there is
/// something to tell it.
fn take_merge(record: &mut Record, merge: Merge) {
    record.origin.base = merge.base;
    record.origin.inherited = merge.inherited;
    forget_commits_after(record, merge.attempts_on_branch);
    // With no work yet, the tree and the parents have followed the base by themselves.
    if merge.tree == *record.working_tree() && merge.parents == record.next_parents() {
        return;
    }
    if !merge.conflicts.is_empty() {
        record.amendments.push(Amendment::Conflicts {
            paths: merge.conflicts,
        });
    }
    let current = record
        .attempts
        .last()
        .filter(|last| last.amendments_heard == record.amendments.len());
    let claim = current.and_then(|last| last.claim.clone());
    let left_out = current.map_or(Vec::new(), |last| last.left_out.clone());
    add_attempt(record, merge.tree, claim, Usage::default());
    last_attempt(record).left_out = left_out;
    last_attempt(record).is_turn = false;
    record.merged_at = record.attempts.len() - 1;
    record.parents = merge.parents;
}
