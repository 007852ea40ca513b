//! The rules of the `proof` gate: whether what the named tests do amounts to a criterion's evidence.

use std::collections::BTreeSet;

use super::named_tests::{NamedTests, TestId};
use super::requirement::{MAX_NAMED_TESTS, ProofRequirement};
use crate::contract::EvidenceKind;
use crate::gates::results::GateResults;
use crate::task::{FailureCause, FlawedTest, MissingProof, Proof, ProofFlaw, Seen, WaiverCause};
use crate::text::count;

/// The most rows for a criterion whose tests nobody has named.
const MAX_ROWS_OF_UNNAMED: usize = 10;
/// A test with more cases is shown as one row.
const MAX_ROWS_OF_CASES: usize = 3;

/// What a test does on the base, and with the change.
#[derive(Clone, Copy)]
pub struct Sides {
    pub base: Seen,
    pub now: Seen,
}

/// Adds a criterion's rows to `results`, and a failure or a waiver if they fall short.
pub fn judge(
    requirement: &ProofRequirement,
    named: &[NamedTests],
    sides_of: impl Fn(&TestId) -> Sides,
    any_check_ran: bool,
    results: &mut GateResults,
) {
    let mut table = Vec::new();
    let mut flawed = Vec::new();
    let mut amiss = Vec::new();
    for tests in named {
        let rows = rows(&requirement.criterion, tests, &sides_of);
        let test = FlawedTest {
            name: tests.written.clone(),
            flaw: flaw(tests, &rows),
        };
        if requirement.skeleton.contains(&tests.written) && !pass_now(&rows) {
            let criterion = requirement.criterion.clone();
            results.failures.push(FailureCause::SkeletonUnfilled {
                criterion,
                test: test.clone(),
            });
        } else if requirement.names(&tests.written) && !pass_now(&rows) {
            amiss.push(test.clone());
        }
        flawed.push(test);
        table.extend(rows);
    }

    let is_met = is_met(requirement.evidence, &table);
    if is_met {
        for test in amiss {
            let criterion = requirement.criterion.clone();
            results
                .failures
                .push(FailureCause::NamedTestAmiss { criterion, test });
        }
    } else {
        match waiver(requirement, any_check_ran) {
            Some(waiver) => results.waivers.push(waiver),
            None => results.failures.push(FailureCause::Unproved(MissingProof {
                criterion: requirement.criterion.clone(),
                needs: requirement.evidence,
                tests: flawed,
                may_be_waived: requirement.may_be_waived,
            })),
        }
    }
    results
        .proofs
        .extend(rows_to_show(table, requirement, is_met));
}

fn is_met(evidence: EvidenceKind, rows: &[Proof]) -> bool {
    match evidence {
        EvidenceKind::NewTest => rows.iter().any(Proof::holds),
        EvidenceKind::ExistingTests => {
            rows.is_empty() || rows.iter().any(|row| row.now == Seen::Passes)
        }
        EvidenceKind::Review => true,
    }
}

/// The waiver that takes the place of missing proof, if there may be one.
fn waiver(requirement: &ProofRequirement, any_check_ran: bool) -> Option<WaiverCause> {
    let criterion = requirement.criterion.clone();
    let reason = requirement.untested_because.clone();
    if !requirement.may_be_waived {
        None
    } else if any_check_ran {
        Some(WaiverCause::Untested {
            criterion,
            reason: reason?,
        })
    } else {
        Some(WaiverCause::Untestable { criterion, reason })
    }
}

/// The rows for one written name, with the best proof first. There is always one.
fn rows(criterion: &str, named: &NamedTests, sides_of: impl Fn(&TestId) -> Sides) -> Vec<Proof> {
    let mut rows: Vec<_> = named
        .tests
        .iter()
        .map(|test| row(criterion, test.name.to_string(), sides_of(test)))
        .collect();
    rows.sort_by_key(|row| (row.now != Seen::Passes, row.base));
    let Some(best) = rows.first() else {
        let unseen = Sides {
            base: Seen::NotRun,
            now: Seen::NotRun,
        };
        return vec![row(criterion, named.written.clone(), unseen)];
    };
    if rows.len() <= MAX_ROWS_OF_CASES {
        return rows;
    }
    let summary = Proof {
        test: format!("{} ({})", named.written, count(rows.len(), "case")),
        ..best.clone()
    };
    let failing_case = rows.into_iter().find(|row| row.now == Seen::Fails);
    [summary].into_iter().chain(failing_case).collect()
}

fn row(criterion: &str, test: String, sides: Sides) -> Proof {
    Proof {
        criterion: criterion.into(),
        test,
        base: sides.base,
        now: sides.now,
    }
}

/// Some cases may be skipped, but none may fail.
fn pass_now(rows: &[Proof]) -> bool {
    rows.iter().any(|row| row.now == Seen::Passes) && rows.iter().all(|row| row.now != Seen::Fails)
}

/// The reason why a name's tests are no proof, supposing that they are none.
fn flaw(named: &NamedTests, rows: &[Proof]) -> ProofFlaw {
    if !named.meanings.is_empty() {
        ProofFlaw::Ambiguous(named.meanings.clone())
    } else if named.tests.is_empty() {
        ProofFlaw::NotFound
    } else if pass_now(rows) {
        ProofFlaw::OnBase(rows[0].base)
    } else {
        ProofFlaw::Now(rows.iter().map(|row| row.now).min().unwrap_or(Seen::NotRun))
    }
}

/// Each test once, with the proofs first. Tests that nobody named are shown only as proof, or for the lack of it.
fn rows_to_show(mut rows: Vec<Proof>, requirement: &ProofRequirement, is_met: bool) -> Vec<Proof> {
    let mut shown = BTreeSet::new();
    rows.retain(|row| shown.insert(row.test.clone()));
    rows.sort_by_key(|row| !row.holds());
    if requirement.has_named_tests() {
        rows.truncate(MAX_NAMED_TESTS);
    } else {
        rows.retain(|row| row.holds() || !is_met);
        rows.truncate(MAX_ROWS_OF_UNNAMED);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::proof::TestChoice;
    use crate::gates::runner::{CheckRun, ConfirmedRun};

    fn new_test() -> ProofRequirement {
        ProofRequirement {
            criterion: "AC1".into(),
            evidence: EvidenceKind::NewTest,
            tests: TestChoice::Named(Vec::new()),
            skeleton: Vec::new(),
            untested_because: None,
            may_be_waived: true,
            since: None,
        }
    }

    /// Judges `names`, given the runs on the base, on the base again, and on the change.
    fn judged(
        requirement: &ProofRequirement,
        names: &[&str],
        [base, base_again, change]: [&str; 3],
    ) -> GateResults {
        let base = ConfirmedRun {
            run: CheckRun::of(base).into(),
            rerun: Some(CheckRun::of(base_again).into()),
        };
        let change = CheckRun::of(change);
        let named: Vec<_> = names
            .iter()
            .map(|name| NamedTests::find(name, &[change.suite()]))
            .collect();
        let mut results = GateResults::default();
        judge(
            requirement,
            &named,
            |test| Sides {
                base: base.seen(&test.name),
                now: change.seen(&test.name),
            },
            true,
            &mut results,
        );
        results
    }

    fn flaw_of(name: &str, runs: [&str; 3]) -> Option<ProofFlaw> {
        match judged(&new_test(), &[name], runs).failures.pop()? {
            FailureCause::Unproved(mut missing) => Some(missing.tests.remove(0).flaw),
            other => panic!("{other:?}"),
        }
    }

    fn shown_tests(results: &GateResults) -> Vec<&str> {
        results.proofs.iter().map(|row| row.test.as_str()).collect()
    }

    #[test]
    fn only_a_steady_failure_on_the_base_and_a_pass_now_is_proof() {
        assert_eq!(flaw_of("t", ["-t", "-t", "+t"]), None);
        assert_eq!(flaw_of("t", ["!t", "", "+t"]), None);
        assert_eq!(
            flaw_of("t", ["+t", "", "+t"]),
            Some(ProofFlaw::OnBase(Seen::Passes))
        );
        assert_eq!(
            flaw_of("t", ["-t", "+t", "+t"]),
            Some(ProofFlaw::OnBase(Seen::Flaky))
        );
        assert_eq!(
            flaw_of("t", ["~t", "", "+t"]),
            Some(ProofFlaw::OnBase(Seen::Skipped))
        );
        assert_eq!(
            flaw_of("t", ["", "", "+t"]),
            Some(ProofFlaw::OnBase(Seen::NotRun))
        );
        assert_eq!(
            flaw_of("t", ["-t", "-t", "~t"]),
            Some(ProofFlaw::Now(Seen::Skipped))
        );
        assert_eq!(
            flaw_of("t", ["-t", "-t", "-t"]),
            Some(ProofFlaw::Now(Seen::Fails))
        );
    }

    #[test]
    fn a_name_has_to_mean_one_test() {
        assert_eq!(flaw_of("u", ["-t", "-t", "+t"]), Some(ProofFlaw::NotFound));
        let meanings = vec!["a::t".to_owned(), "b::t".to_owned()];
        assert_eq!(
            flaw_of("t", ["-a::t -b::t", "", "+a::t +b::t"]),
            Some(ProofFlaw::Ambiguous(meanings))
        );
    }

    #[test]
    fn one_case_of_a_parametrised_test_is_enough() {
        let cases = "+t[1] +t[2] +t[3] +t[4]";
        let base = &cases.replace("+t[3]", "-t[3]");
        let results = judged(&new_test(), &["t"], [base, base, cases]);
        assert!(results.failures.is_empty());
        assert_eq!(shown_tests(&results), ["t (4 cases)"]);
    }

    #[test]
    fn one_named_test_is_enough_and_it_is_shown_first_and_once() {
        let results = judged(
            &new_test(),
            &["old", "new", "a::new"],
            ["+a::old -a::new", "", "+a::old +a::new"],
        );
        assert!(results.failures.is_empty());
        assert_eq!(shown_tests(&results), ["a::new", "a::old"]);
    }

    #[test]
    fn every_named_test_has_to_run_and_pass_although_one_gives_the_proof() {
        for change in ["+t ~hard", "+t"] {
            let named = ProofRequirement {
                tests: TestChoice::Named(vec!["t".into(), "hard".into()]),
                ..new_test()
            };
            let results = judged(&named, &["t", "hard"], ["-t", "", change]);
            assert!(matches!(
                results.failures[..],
                [FailureCause::NamedTestAmiss { .. }]
            ));
        }
    }

    #[test]
    fn tests_that_nobody_named_are_shown_only_as_proof_or_for_the_lack_of_it() {
        let any = ProofRequirement {
            tests: TestChoice::Any,
            ..new_test()
        };
        assert_eq!(
            shown_tests(&judged(&any, &["a", "b"], ["+a -b", "", "+a +b"])),
            ["b"]
        );
        assert_eq!(
            shown_tests(&judged(&any, &["a", "b"], ["+a +b", "", "+a +b"])),
            ["a", "b"]
        );
    }

    #[test]
    fn existing_tests_only_have_to_pass_and_need_not_be_named() {
        let existing = ProofRequirement {
            evidence: EvidenceKind::ExistingTests,
            ..new_test()
        };
        assert!(
            judged(&existing, &["t"], ["+t", "", "+t"])
                .failures
                .is_empty()
        );
        assert!(judged(&existing, &[], ["+t", "", "+t"]).failures.is_empty());
        assert_eq!(
            judged(&existing, &["u"], ["+t", "", "+t"]).failures.len(),
            1
        );
        assert_eq!(judged(&new_test(), &[], ["+t", "", "+t"]).failures.len(), 1);
    }

    #[test]
    fn a_skeleton_test_has_to_pass_although_another_test_gives_the_proof() {
        let with_skeleton = ProofRequirement {
            skeleton: vec!["outline".into()],
            ..new_test()
        };
        let results = judged(&with_skeleton, &["outline", "t"], ["-t", "", "~outline +t"]);
        assert!(matches!(
            results.failures[..],
            [FailureCause::SkeletonUnfilled { .. }]
        ));
    }

    #[test]
    fn a_reason_turns_missing_proof_into_a_waiver_unless_the_task_forbids_it() {
        let excused = ProofRequirement {
            untested_because: Some("It needs a printer.".into()),
            ..new_test()
        };
        let results = judged(&excused, &["t"], ["+t", "", "+t"]);
        assert!(
            results.failures.is_empty()
                && matches!(results.waivers[..], [WaiverCause::Untested { .. }])
        );
        assert!(
            judged(&excused, &["t"], ["-t", "", "+t"])
                .waivers
                .is_empty()
        );

        let strict = ProofRequirement {
            may_be_waived: false,
            ..excused
        };
        let results = judged(&strict, &["t"], ["+t", "", "+t"]);
        assert!(results.failures.len() == 1 && results.waivers.is_empty());
    }

    #[test]
    fn where_no_check_ran_a_waiver_needs_no_reason() {
        let expected = WaiverCause::Untestable {
            criterion: "AC1".into(),
            reason: None,
        };
        assert_eq!(waiver(&new_test(), false), Some(expected));
        assert_eq!(waiver(&new_test(), true), None);
    }
}
