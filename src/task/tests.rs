//! The real transitions, [`next`] and [`Record::apply`], against sequences of things that can happen to a task.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{from_value, json};

use super::*;
use crate::contract::{Cli, Contract, Standards, Task};
use crate::ids::{CommitId, IssueNumber, Revision, TreeId};
use crate::trace::Usage;

/// The luck with which every step goes well.
const BEST: u8 = 0;

fn new_record(loop_budget: u32, skeleton: bool) -> Record {
    let task = Task {
        loop_budget: Some(loop_budget),
        skeleton,
        ..Task::from_issue("Greet", "").unwrap()
    };
    let origin = Origin {
        key: TaskKey::Issue(IssueNumber(1)),
        nonce: "nonce".into(),
        base: Revision {
            commit: CommitId("base".into()),
            tree: TreeId("base".into()),
        },
        base_branch: "main".into(),
        branch: "work".into(),
        inherited: None,
    };
    Record::new(
        origin,
        Contract::new(task, Standards::default(), &[Cli::Claude]).unwrap(),
    )
}

fn pick<'a>(luck: u8, options: &[&'a str]) -> &'a str {
    options[usize::from(luck) % options.len()]
}

fn failures(luck: u8, gate: Gate) -> Vec<Failure> {
    if luck % 3 == 2 {
        vec![Failure::new(gate, "no".into())]
    } else {
        Vec::new()
    }
}

fn dollars(cost_usd: f64) -> Usage {
    Usage {
        cost_usd,
        ..Usage::default()
    }
}

/// What the world answers to `step`, with `luck` deciding how it goes.
fn event_for(record: &Record, step: &Step, luck: u8) -> Event {
    if luck % 29 == 28 {
        return Event::StepFailed {
            step: step.clone(),
            ending: Outcome::Failed.because("a fault"),
        };
    }
    match step {
        Step::Plan => {
            let plan = json!({"status": "ready", "criteria": [{"text": "It greets"}]});
            Event::Planned(from_value(plan).unwrap())
        }
        Step::Skeleton => Event::SkeletonWritten(Skeleton {
            tree: TreeId("bones".into()),
            outline: Outline::default(),
        }),
        Step::Execute => executor_turn(luck),
        Step::Screen => Event::Screened {
            screening: Screening {
                failures: failures(luck, Gate::Scope),
                ..Screening::default()
            },
            salvage: None,
        },
        Step::RunGates => Event::GatesRan(GateReport {
            failures: failures(luck, Gate::Checks),
            ..GateReport::default()
        }),
        Step::Commit(attempt) => {
            assert!(
                record.attempts[*attempt].may_be_pushed(),
                "unscreened work is committed"
            );
            assert!(*attempt >= record.merged_at, "a commit undoes a merge");
            Event::Committed {
                attempt: *attempt,
                commit: CommitId(attempt.to_string()),
            }
        }
        Step::Review => supervisor_turn(record, luck),
        Step::OpenPart(_) | Step::LinkPart(_) => unreachable!("this planner splits nothing"),
        Step::Finish(_) => unreachable!("finishing is no event"),
    }
}

fn executor_turn(luck: u8) -> Event {
    let tree = TreeId((luck % 5).to_string());
    let usage = dollars(f64::from(luck % 8));
    if luck % 11 == 10 {
        return Event::CutOff {
            tree,
            usage,
            ending: Outcome::Paused.because("cut off"),
        };
    }
    let done = "completed";
    let status = pick(
        luck,
        &[done, done, done, done, done, "needs_input", "blocked"],
    );
    let claim = from_value(json!({"status": status, "summary": ""})).unwrap();
    Event::Attempted {
        left_out: Vec::new(),
        tree,
        claim,
        behaviors: Behaviors::default(),
        usage,
    }
}

fn supervisor_turn(record: &Record, luck: u8) -> Event {
    let criteria = record.contract.task.criteria.iter();
    let criteria = criteria
        .map(|criterion| json!({"id": criterion.id, "passed": luck % 7 != 6, "evidence": ""}));
    let finding = json!({"severity": "high", "title": luck.to_string(), "detail": ""});
    let verdict = json!({
        "status": pick(luck, &["accepted", "accepted", "accepted", "needs_revision", "hard_stop"]),
        "summary": "",
        "criteria": criteria.collect::<Vec<_>>(),
        "findings": if luck % 4 == 3 { vec![finding] } else { vec![] },
        "resolved": (1..luck % 6).map(|number| format!("F{number}")).collect::<Vec<_>>(),
    });
    Event::Reviewed {
        verdict: from_value(verdict).unwrap(),
        findings_in_diff: Vec::new(),
        failing: Vec::new(),
        usage: Usage::default(),
    }
}

/// Runs to an ending, through a save and a load at every step.
fn run(record: &mut Record, luck: &mut impl Iterator<Item = u8>) -> Ending {
    for _ in 0..5 * record.contract.loop_budget + 12 {
        *record = serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
        let step = next(record);
        if let Step::Finish(ending) = step {
            return ending;
        }
        let spent = record.usage().cost_usd;
        record.apply(event_for(record, &step, luck.next().unwrap()));
        assert!(record.usage().cost_usd >= spent, "spend is forgotten");
    }
    panic!("the loop does not end: {record:#?}")
}

fn run_well(record: &mut Record) -> Outcome {
    run(record, &mut std::iter::repeat(BEST)).outcome
}

/// A record whose first attempt was accepted.
fn accepted(loop_budget: u32) -> Record {
    let mut record = new_record(loop_budget, false);
    assert_eq!(run_well(&mut record), Outcome::Accepted);
    record
}

fn retry(request: Option<&str>) -> Event {
    Event::Retried {
        request: request.map(String::from),
    }
}

fn ci_failure(record: &Record) -> Event {
    Event::CiFailed {
        commit: record.head().commit,
        workflow: "CI".into(),
        log: String::new(),
    }
}

fn merge(record: &Record, conflicts: &[&str]) -> Event {
    Event::Merged(Merge {
        tree: TreeId("merged".into()),
        conflicts: conflicts.iter().map(|path| path.to_string()).collect(),
        parents: vec![CommitId("theirs".into())],
        base: record.origin.base.clone(),
        inherited: None,
        attempts_on_branch: record.attempts.len(),
    })
}

fn assert_earned(record: &Record) {
    let last = record.attempts.last().unwrap();
    assert!(
        last.screening.is_some() && last.gate_report.is_some() && last.failures().next().is_none()
    );
    assert_eq!(last.amendments_heard, record.amendments.len());
    assert_eq!(record.head().tree, last.tree);
    assert!(record.parents.is_empty());
    let verdict = &last.review.as_ref().unwrap().verdict;
    for criterion in &record.contract.task.criteria {
        assert!(verdict.criterion(&criterion.id).unwrap().passed);
    }
    assert!(record.ledger(record.attempts.len()).open.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]
    #[test]
    fn the_loop_always_ends_and_never_accepts_what_failed(
        budget in 1..5u32,
        skeleton: bool,
        luck in prop::collection::vec(prop_oneof![Just(BEST), any::<u8>()], 1..40),
        happenings in prop::collection::vec(0..7u8, 0..5),
    ) {
        let mut record = new_record(budget, skeleton);
        let mut luck = luck.into_iter().cycle();
        for happening in happenings.into_iter().chain([0]) {
            if run(&mut record, &mut luck).outcome == Outcome::Accepted {
                assert_earned(&record);
            }
            prop_assert!(record.turns().count() <= budget as usize);
            record.apply(match happening {
                0 => retry(None),
                1 => retry(Some("Wave too")),
                2 => ci_failure(&record),
                3 => Event::PauseLifted,
                4 => Event::SignaturesDemanded,
                5 => merge(&record, &[]),
                _ => merge(&record, &["a"]),
            });
        }
    }
}

#[test]
fn accepted_work_is_reopened_by_a_request_but_not_by_a_plain_retry() {
    let mut record = accepted(1);
    record.apply(retry(None));
    assert!(matches!(next(&record), Step::Finish(_)));
    record.apply(retry(Some("Wave too")));
    assert_eq!(next(&record), Step::Execute);
    assert_eq!(run_well(&mut record), Outcome::Accepted);
}

#[test]
fn a_fourth_ci_failure_goes_to_a_person() {
    let mut record = accepted(10);
    for _ in 0..3 {
        record.apply(ci_failure(&record));
        assert_eq!(run_well(&mut record), Outcome::Accepted);
    }
    record.apply(ci_failure(&record));
    assert_eq!(run_well(&mut record), Outcome::NeedsHuman);
}

#[test]
fn a_clean_merge_is_judged_again_without_the_executor() {
    let mut record = accepted(1);
    record.apply(merge(&record, &[]));
    let mut steps = Vec::new();
    while next(&record).into_ending().is_none() {
        let step = next(&record);
        record.apply(event_for(&record, &step, BEST));
        steps.push(step);
    }
    assert_eq!(
        steps,
        [Step::Screen, Step::RunGates, Step::Commit(1), Step::Review]
    );
    assert_eq!(record.attempts[1].parents, [CommitId("theirs".into())]);
}

#[test]
fn a_merge_with_conflicts_goes_to_the_executor() {
    let mut record = accepted(2);
    record.apply(merge(&record, &["a"]));
    record.apply(event_for(&record, &Step::Screen, BEST));
    assert_eq!(next(&record), Step::Execute);
    assert_eq!(record.conflicts(), ["a"]);
}

#[test]
fn a_finished_turn_takes_over_the_cost_of_the_one_that_was_cut_off() {
    let mut record = new_record(1, false);
    record.apply(Event::Progressed {
        tree: TreeId("half".into()),
        usage: dollars(2.0),
    });
    record.apply(executor_turn(1));
    assert_eq!(record.attempts.len(), 1);
    assert_eq!(record.usage().cost_usd, 3.0);
}

#[test]
fn a_pause_replaces_no_other_ending() {
    let mut record = new_record(1, false);
    record.apply(Event::Halted(Outcome::Stopped.because("asked to")));
    record.apply(Event::Halted(Outcome::Paused.because("an outage")));
    record.apply(Event::PauseLifted);
    assert_eq!(run_well(&mut record), Outcome::Stopped);
}

#[test]
fn work_that_cannot_be_committed_waits_for_the_next_run() {
    let mut record = accepted(1);
    record.apply(Event::SignaturesDemanded);
    for _ in 0..2 {
        let step = next(&record);
        assert_eq!(step, Step::Commit(0));
        record.apply(Event::StepFailed {
            step,
            ending: Outcome::Failed.because("refused"),
        });
    }
    assert_eq!(run_well(&mut record), Outcome::Paused);
    assert_eq!(record.loose_trees(), [&record.attempts[0].tree]);
}

#[test]
fn a_pause_is_due_at_its_time_and_a_repeated_event_renews_nothing() {
    let repeated = Request {
        id: "comment-1".into(),
        kind: RequestKind::Retry { request: None },
        text: None,
    };
    let state = TaskState {
        early_end: Some(Ending {
            resume_at: Some(100),
            ..Outcome::Paused.because("quota")
        }),
        is_published: true,
        obeyed: vec![repeated.id.clone()],
        ..TaskState::default()
    };
    assert_eq!(
        state.admit(&repeated, false, 99),
        Admission::Ignore("Nothing is due.")
    );
    assert_eq!(state.admit(&repeated, false, 100), Admission::Claim);

    let new = Request {
        id: "comment-2".into(),
        ..repeated
    };
    assert_eq!(state.admit(&new, true, 0), Admission::Queue);
    assert_eq!(state.admit(&new, false, 0), Admission::Claim);
}
