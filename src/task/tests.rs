//! The loop against every sequence of things that can happen to it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::contract::{Cli, Contract, Evidence, Standards, Task, Verdict};
use crate::ids::{CommitId, Revision, TreeId};
use crate::review::{Failure, Gate, GateReport, Ledger, Outline, Review, Screening, acceptance};
use crate::trace::Usage;

fn record(loop_budget: u32, skeleton: bool) -> Record {
    let task = Task {
        loop_budget: Some(loop_budget),
        skeleton,
        ..Task::from_issue("Greet", "").unwrap()
    };
    let base = Revision {
        commit: CommitId("base".into()),
        tree: TreeId("base".into()),
    };
    let [name, nonce, base_branch, branch] = ["1", "n", "main", "work"].map(String::from);
    let origin = Origin {
        name,
        issue: Some(crate::ids::IssueNumber(1)),
        nonce,
        base,
        base_branch,
        branch,
        inherited: None,
    };
    Record::new(
        origin,
        Contract::new(task, Standards::default(), &[Cli::Claude]).unwrap(),
    )
}

/// Carries out `step` as the engine would, with `luck` deciding how it goes. Zero is the best.
fn perform(record: &mut Record, step: &Step, luck: u8) {
    let failure = |gate| {
        if luck % 3 == 2 {
            vec![Failure::new(gate, "no".into())]
        } else {
            Vec::new()
        }
    };
    let pick = |options: &[&'static str]| options[usize::from(luck) % options.len()];
    match step {
        Step::Plan => record
            .contract
            .task
            .plan("", [("It greets".into(), Evidence::NewTest)]),
        Step::Skeleton => {
            record.skeleton = Some(Skeleton {
                tree: TreeId("bones".into()),
                outline: Outline::default(),
            })
        }
        Step::Execute => {
            let status = pick(&[
                "completed",
                "completed",
                "completed",
                "completed",
                "completed",
                "needs_input",
                "blocked",
            ]);
            let claim = serde_json::from_value(json!({"status": status, "summary": ""}))
                .ok()
                .filter(|_| luck % 11 != 10);
            record.halt = claim.is_none().then(|| Outcome::Paused.because("cut off"));
            let usage = Usage {
                cost_usd: f64::from(luck % 8),
                ..Usage::default()
            };
            record.add(Attempt::new(
                TreeId((luck % 5).to_string()),
                claim,
                record.amendments.len(),
                usage,
            ));
        }
        Step::Screen => {
            record.attempts.last_mut().unwrap().screening = Some(Screening {
                failures: failure(Gate::Scope),
                at_fault: vec![],
            })
        }
        Step::Try => {
            record.attempts.last_mut().unwrap().trial = Some(GateReport {
                failures: failure(Gate::Checks),
                ..GateReport::default()
            })
        }
        Step::Commit(index) => {
            assert!(record.attempts[*index].may_be_pushed() && *index >= record.merged_at);
            record.attempts[*index].commit = Some(CommitId(index.to_string()));
            record.parents.clear();
        }
        Step::Review => {
            let criteria = record
                .contract
                .task
                .criteria
                .iter()
                .map(|it| json!({"id": it.id, "passed": luck % 7 != 6, "evidence": ""}));
            let findings = (luck % 4 == 3)
                .then(|| json!({"severity": "high", "title": luck.to_string(), "detail": ""}));
            let mut verdict: Verdict = serde_json::from_value(json!({
                "status": pick(&["accepted", "accepted", "accepted", "needs_revision", "hard_stop"]), "summary": "",
                "criteria": criteria.collect::<Vec<_>>(), "findings": Vec::from_iter(findings),
                "resolved": (1..luck % 6).map(|number| format!("F{number}")).collect::<Vec<_>>(),
            }))
            .unwrap();
            record
                .ledger(record.attempts.len())
                .number(&mut verdict.findings);
            let mut review = Review {
                verdict,
                anchored: vec![],
                shortfalls: vec![],
            };
            let open = Ledger::of(
                record
                    .attempts
                    .iter()
                    .filter_map(|it| it.review.as_ref())
                    .chain([&review]),
            )
            .open;
            let trial = record.attempts.last().unwrap().trial.as_ref().unwrap();
            review.shortfalls =
                acceptance::shortfalls(&record.contract, trial, &review.verdict, &open);
            record.attempts.last_mut().unwrap().review = Some(review);
        }
        Step::Finish(_) => unreachable!(),
    }
}

/// Runs to an ending, through a save and a load at every step.
fn run(record: &mut Record, luck: &mut impl Iterator<Item = u8>) -> Ending {
    for _ in 0..5 * record.contract.loop_budget + 8 {
        *record = serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
        match next(record) {
            Step::Finish(ending) => return ending,
            step => perform(record, &step, luck.next().unwrap()),
        }
    }
    panic!("the loop does not end: {record:#?}")
}

fn assert_earned(record: &Record) {
    let last = record.attempts.last().unwrap();
    assert!(last.screening.is_some() && last.trial.is_some() && last.failures().next().is_none());
    assert_eq!(
        (last.heard, &record.head().tree),
        (record.amendments.len(), &last.tree)
    );
    let verdict = &last.review.as_ref().unwrap().verdict;
    assert!(
        record
            .contract
            .task
            .criteria
            .iter()
            .all(|it| verdict.criterion(&it.id).is_some_and(|it| it.passed))
    );
    assert!(record.ledger(record.attempts.len()).open.is_empty() && record.parents.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..ProptestConfig::default() })]
    #[test]
    fn the_loop_always_ends_and_never_accepts_what_failed(
        budget in 1..5u32,
        skeleton: bool,
        luck in prop::collection::vec(prop_oneof![Just(0), any::<u8>()], 1..40),
        events in prop::collection::vec(0..5u8, 0..5),
    ) {
        let (mut record, mut luck) = (record(budget, skeleton), luck.into_iter().cycle());
        for event in events.into_iter().chain([0]) {
            if run(&mut record, &mut luck).outcome == Outcome::Accepted {
                assert_earned(&record);
            }
            prop_assert!(record.turns().count() <= budget as usize);
            match event {
                0 => record.retry(None),
                1 => record.retry(Some("Wave too")),
                2 => record.amend(&RequestKind::CiFailed { commit: record.head().commit, workflow: "CI".into(), log: String::new() }),
                _ => record.adopt(TreeId("merged".into()), vec![CommitId("theirs".into())], vec!["a".into(); usize::from(event) - 3]),
            }
        }
    }
}

#[test]
fn good_luck_is_accepted_and_a_request_reopens_the_work() {
    let (mut record, mut luck) = (record(1, false), std::iter::repeat(0));
    assert_eq!(run(&mut record, &mut luck).outcome, Outcome::Accepted);
    record.retry(None);
    assert!(matches!(next(&record), Step::Finish(_)));
    record.retry(Some("Wave too"));
    assert_eq!(next(&record), Step::Execute);
    assert_eq!(run(&mut record, &mut luck).outcome, Outcome::Accepted);
}

#[test]
fn a_fourth_ci_failure_goes_to_a_person() {
    let (mut record, mut luck) = (record(10, false), std::iter::repeat(0));
    let outcomes = [(); 5].map(|()| {
        let outcome = run(&mut record, &mut luck).outcome;
        record.amend(&RequestKind::CiFailed {
            commit: record.head().commit,
            workflow: "CI".into(),
            log: String::new(),
        });
        outcome.name()
    });
    assert_eq!(
        outcomes,
        [
            "accepted",
            "accepted",
            "accepted",
            "accepted",
            "needs_human"
        ]
    );
}

#[test]
fn a_pause_is_due_at_its_time_and_a_repeated_event_renews_nothing() {
    let order = Request {
        id: "comment-1".into(),
        verb: RequestKind::Retry { request: None },
        brief: None,
    };
    let paused = Ending {
        resume_at: Some(100),
        ..Outcome::Paused.because("quota")
    };
    let slot = TaskState {
        early_end: Some(paused),
        is_published: true,
        obeyed: vec![order.id.clone()],
        ..TaskState::default()
    };
    assert_eq!(
        [99, 100].map(|now| slot.admit(&order, false, now)),
        [Admission::Ignore("Nothing is due."), Admission::Claim]
    );
    let new = Request {
        id: "comment-2".into(),
        ..order
    };
    assert_eq!(
        [true, false].map(|is_held| slot.admit(&new, is_held, 0)),
        [Admission::Queue, Admission::Claim]
    );
}
