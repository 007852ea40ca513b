//! The rules of the `proof` gate: a criterion rests on a test that fails on the base and passes now.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::leads::{Lead, LeadKind};
use super::suite::{Found, Status, Suite, TestResult};
use super::{Confirmed, Failure, Gate, Waiver};
use crate::contract::{Claim, Evidence, Task, same_id};
use crate::text::count;

/// Of the tests that one criterion names.
const MAX_CLAIMS: usize = 50;
/// How many tests a failure explains, or the table shows when none was named.
const MAX_SHOWN: usize = 10;
/// A parent test with more cases is shown as one row.
const MAX_ROWS: usize = 3;

/// What has to be shown for one criterion, and what is offered for it.
#[derive(Debug, Clone)]
pub struct Demand {
    pub id: String,
    pub evidence: Evidence,
    pub tests: Offered,
    /// Each of these has to pass.
    pub skeleton: Vec<String>,
    pub untested_because: Option<String>,
    pub may_be_waived: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Offered {
    Named(Vec<String>),
    /// Nobody has named any, so any test that the change adds or edits may serve.
    Any,
    /// The same, but proof is demanded only of a change that alters source and adds a test.
    AnyIfAdded,
}

impl Demand {
    pub fn of(task: &Task, claim: &Claim, skeleton: &[super::SkeletonTest]) -> Vec<Self> {
        let demand = |criterion: &crate::contract::Criterion| {
            let offers = || {
                claim
                    .criteria
                    .iter()
                    .filter(|it| same_id(&it.id, &criterion.id))
            };
            let guards = skeleton
                .iter()
                .filter(|it| same_id(&it.criterion, &criterion.id));
            Self {
                id: criterion.id.clone(),
                evidence: criterion.evidence,
                tests: Offered::Named(
                    offers()
                        .flat_map(|it| it.tests.clone())
                        .take(MAX_CLAIMS)
                        .collect(),
                ),
                skeleton: guards.map(|it| it.test.clone()).collect(),
                untested_because: offers()
                    .find_map(|it| it.untested_because.clone())
                    .filter(|it| !it.trim().is_empty()),
                may_be_waived: !task.proof_required,
            }
        };
        task.criteria.iter().map(demand).collect()
    }
}

/// What one test did on one side of the change, from the best proof to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Fails,
    /// It cannot load, compile or exist without the change, which shows less than a failed assertion does.
    DoesNotLoad,
    Flaky,
    Passes,
    Skipped,
    NotRun,
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Fails => "fails",
            Self::DoesNotLoad => "does not load",
            Self::Flaky => "is flaky",
            Self::Passes => "passes",
            Self::Skipped => "is skipped",
            Self::NotRun => "does not run",
        })
    }
}

impl Seen {
    pub fn of(confirmed: &Confirmed, name: &str) -> Self {
        let Some(suite) = confirmed.run.suite() else {
            return Self::DoesNotLoad;
        };
        match suite.get(name) {
            _ if confirmed.is_flaky(name) => Self::Flaky,
            // The runner's own retry made it pass.
            Some(TestResult {
                status: Status::Passed,
                message: Some(_),
                ..
            }) => Self::Flaky,
            Some(test) => match test.status {
                Status::Passed => Self::Passes,
                Status::Skipped => Self::Skipped,
                Status::Failed => Self::Fails,
                Status::Unloaded => Self::DoesNotLoad,
            },
            None => Self::NotRun,
        }
    }
}

/// One row of the table in the pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub criterion: String,
    pub test: String,
    pub base: Seen,
    pub now: Seen,
}

impl Proof {
    pub fn holds(&self) -> bool {
        self.now == Seen::Passes && self.base <= Seen::DoesNotLoad
    }
}

/// A test, by the index of the check that runs it and its full name.
pub type TestId = (usize, String);

/// The tests that one name in a claim stands for.
pub struct Offer {
    pub name: String,
    pub tests: Vec<TestId>,
    /// What it could mean, if that is more than one thing.
    pub candidates: Vec<String>,
}

impl Offer {
    pub fn exactly(check: usize, name: &str) -> Self {
        Self {
            name: name.into(),
            tests: vec![(check, name.into())],
            candidates: Vec::new(),
        }
    }
}

/// Looks `name` up in each check's suite. Several checks may run the same test; the first one speaks for it.
pub fn offer(name: &str, suites: &[Option<&Suite>]) -> Offer {
    let mut offer = Offer {
        name: name.into(),
        tests: Vec::new(),
        candidates: Vec::new(),
    };
    for (check, suite) in suites.iter().enumerate() {
        match suite.map_or(Found::Nothing, |suite| suite.find(name)) {
            Found::Tests(tests) => {
                offer.tests = tests
                    .iter()
                    .map(|test| (check, test.name.clone()))
                    .collect();
                offer.candidates.clear();
                if tests.iter().any(|test| test.status == Status::Passed) {
                    break;
                }
            }
            Found::Ambiguous(names) => offer
                .candidates
                .extend(names.into_iter().take(5).map(String::from)),
            Found::Nothing => {}
        }
    }
    offer
}

#[derive(Default)]
pub struct Judged {
    pub proofs: Vec<Proof>,
    pub failures: Vec<Failure>,
    pub waiver: Option<Waiver>,
}

/// `seen` gives what a test does on the base and now. `can_test` is false if no check ran at all.
pub fn judge(
    demand: &Demand,
    offers: &[Offer],
    seen: impl Fn(&TestId) -> (Seen, Seen),
    can_test: bool,
) -> Judged {
    let (id, mut judged) = (&demand.id, Judged::default());
    let mut fail = |message| judged.failures.push(Failure::new(Gate::Proof, message));
    let (mut proofs, mut shown, mut faults) = (Vec::new(), BTreeSet::new(), Vec::new());
    for offer in offers {
        let (name, rows) = (&offer.name, rows(id, offer, &seen));
        let fault = fault(offer, &rows);
        if !all_pass(&rows) && demand.skeleton.contains(name) {
            fail(format!(
                "The skeleton test `{name}` for {id} {fault}. Fill it in, keep its name, and make it pass."
            ));
        }
        faults.push(format!("`{name}` {fault}"));
        proofs.extend(
            rows.into_iter()
                .filter(|row| shown.insert(row.test.clone())),
        );
    }
    proofs.sort_by_key(|proof| !proof.holds());

    let is_met = match demand.evidence {
        Evidence::Review => true,
        Evidence::ExistingTests => {
            proofs.is_empty() || proofs.iter().any(|it| it.now == Seen::Passes)
        }
        Evidence::NewTest => proofs.iter().any(Proof::holds),
    };
    if !is_met && demand.may_be_waived && (demand.untested_because.is_some() || !can_test) {
        let fact = if can_test {
            "No test proves it."
        } else {
            "No check ran, so no test can prove it."
        };
        let reason = demand.untested_because.clone();
        judged.waiver = Some(Waiver {
            subject: id.clone(),
            fact: fact.into(),
            reason,
            output: None,
        });
    } else if !is_met {
        fail(unproved(demand, &faults));
    }
    let is_named = matches!(demand.tests, Offered::Named(_));
    proofs.retain(|proof| is_named || proof.holds() || !is_met);
    proofs.truncate(if is_named { MAX_CLAIMS } else { MAX_SHOWN });
    judged.proofs = proofs;
    judged
}

fn all_pass(rows: &[Proof]) -> bool {
    rows.iter().any(|row| row.now == Seen::Passes) && rows.iter().all(|row| row.now != Seen::Fails)
}

/// Why an offer is no proof, supposing that it is none.
fn fault(offer: &Offer, rows: &[Proof]) -> String {
    match rows[0].base {
        _ if !offer.candidates.is_empty() => {
            format!("could mean any of `{}`", offer.candidates.join("`, `"))
        }
        _ if offer.tests.is_empty() => "is not among the tests that the checks ran".into(),
        _ if !all_pass(rows) => {
            format!(
                "{} now",
                rows.iter().map(|row| row.now).min().unwrap_or(Seen::NotRun)
            )
        }
        Seen::NotRun => "cannot run on the base and uses nothing that the change adds".into(),
        base => format!("{base} without the change"),
    }
}

fn unproved(demand: &Demand, faults: &[String]) -> String {
    let faults = if faults.is_empty() {
        "no test is named".into()
    } else {
        faults[..faults.len().min(MAX_SHOWN)].join("; ")
    };
    let wanted = match demand.evidence {
        Evidence::NewTest => "It needs a test that fails without the change and passes with it",
        _ => "Name tests that exist and pass",
    };
    let way_out = if demand.may_be_waived {
        ", or say in `untested_because` why there can be none"
    } else {
        ""
    };
    format!("{} has no proof: {faults}. {wanted}{way_out}.", demand.id)
}

/// A waiver for each file whose change could make any test pass, since then no result speaks for itself.
pub fn doubts(leads: &[Lead]) -> Vec<Waiver> {
    let mut paths = BTreeSet::new();
    let leads = leads
        .iter()
        .filter(|lead| matches!(lead.kind, LeadKind::CheckScript | LeadKind::TestDetection));
    let waiver = |lead: &Lead| Waiver {
        subject: lead.path.clone(),
        fact: format!(
            "The change {}, so the checks may not show what it really does: `{}`.",
            lead.kind, lead.text
        ),
        reason: None,
        output: None,
    };
    leads
        .filter(|lead| paths.insert(&lead.path))
        .map(waiver)
        .collect()
}

/// Never empty. The best proof comes first.
fn rows(criterion: &str, offer: &Offer, seen: &impl Fn(&TestId) -> (Seen, Seen)) -> Vec<Proof> {
    let row = |test: &str, (base, now)| Proof {
        criterion: criterion.into(),
        test: test.into(),
        base,
        now,
    };
    let mut rows: Vec<_> = offer
        .tests
        .iter()
        .map(|test| row(&test.1, seen(test)))
        .collect();
    rows.sort_by_key(|row| (row.now != Seen::Passes, row.base));
    match rows.len() {
        0 => vec![row(&offer.name, (Seen::NotRun, Seen::NotRun))],
        1..=MAX_ROWS => rows,
        cases => {
            let summary = row(
                &format!("{} ({})", offer.name, count(cases, "case")),
                (rows[0].base, rows[0].now),
            );
            std::iter::once(summary)
                .chain(rows.into_iter().find(|row| row.now == Seen::Fails))
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::checks::tests::run;

    fn demand() -> Demand {
        let (tests, skeleton) = (Offered::Named(vec![]), vec![]);
        Demand {
            id: "AC1".into(),
            evidence: Evidence::NewTest,
            tests,
            skeleton,
            untested_because: None,
            may_be_waived: true,
        }
    }

    fn judged(demand: &Demand, name: &str, [base, base_again, head]: [&str; 3]) -> Judged {
        let base = Confirmed {
            run: run(base).into(),
            rerun: Some(run(base_again).into()),
        };
        let head = Confirmed {
            run: run(head).into(),
            rerun: None,
        };
        let offers = [offer(name, &[head.run.suite()])];
        judge(
            demand,
            &offers,
            |(_, name)| (Seen::of(&base, name), Seen::of(&head, name)),
            true,
        )
    }

    fn fault(name: &str, runs: [&str; 3]) -> Option<String> {
        let message = judged(&demand(), name, runs).failures.pop()?.message;
        Some(message.split(": ").nth(1)?.split(". It").next()?.into())
    }

    #[test]
    fn only_a_steady_failure_on_the_base_and_a_pass_now_is_proof() {
        assert_eq!(fault("t", ["-t", "-t", "+t"]), None);
        assert_eq!(
            fault("t", ["+t", "", "+t"]).unwrap(),
            "`t` passes without the change"
        );
        assert_eq!(
            fault("t", ["-t", "+t", "+t"]).unwrap(),
            "`t` is flaky without the change"
        );
        assert_eq!(
            fault("t", ["~t", "", "+t"]).unwrap(),
            "`t` is skipped without the change"
        );
        assert_eq!(
            fault("t", ["-t", "-t", "~t"]).unwrap(),
            "`t` is skipped now"
        );
        assert_eq!(
            fault("u", ["-t", "-t", "+t"]).unwrap(),
            "`u` is not among the tests that the checks ran"
        );
        assert_eq!(
            fault("t", ["", "", "+a::t +b::t"]).unwrap(),
            "`t` could mean any of `a::t`, `b::t`"
        );
    }

    #[test]
    fn one_case_of_a_parametrised_test_is_enough() {
        let cases = "+t[1] +t[2] +t[3] +t[4]";
        let base = &cases.replace("+t[3]", "-t[3]");
        let proofs = judged(&demand(), "t", [base, base, cases]).proofs;
        assert_eq!(
            proofs
                .iter()
                .map(|it| (&*it.test, it.holds()))
                .collect::<Vec<_>>(),
            [("t (4 cases)", true)]
        );
    }

    #[test]
    fn a_reason_turns_missing_proof_into_a_waiver_unless_the_task_forbids_it() {
        let excused = Demand {
            untested_because: Some("It needs a printer.".into()),
            ..demand()
        };
        let outcome = judged(&excused, "t", ["+t", "", "+t"]);
        assert!(outcome.failures.is_empty() && outcome.waiver.is_some());
        let outcome = judged(
            &Demand {
                may_be_waived: false,
                ..excused
            },
            "t",
            ["+t", "", "+t"],
        );
        assert!(outcome.failures.len() == 1 && outcome.waiver.is_none());
    }
}
