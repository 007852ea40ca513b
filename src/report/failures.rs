//! The words for a gate's failures and waivers: what Galley saw, and what would satisfy the gate.

use super::blind_spots;
use super::check_faults::check_fault;
use super::rescues;
use crate::contract::{EvidenceKind, Trespass};
use crate::ids::TreeId;
use crate::lang::{TestResult, TestStatus};
use crate::secrets::SecretKind;
use crate::task::{
    BlindSpot, CheckFault, Failure, FailureCause, Fate, FlawedTest, Loss, LostTests, MissingProof,
    ProofFlaw, ScopeFault, Seen, TaskKey, Waiver, WaiverCause,
};
use crate::text::{clip, count, fenced};

/// The most failing tests that an output names, and the most of them that come with their message.
const MAX_FAILING_NAMED: usize = 50;
const MAX_FAILING_QUOTED: usize = 5;
const QUOTE_BYTES: usize = 1200;
const BROKEN_BASE_BYTES: usize = 1400;
const MAX_LOSSES_NAMED: usize = 20;
const MAX_FLAWS_EXPLAINED: usize = 10;

/// The author of the change. An agent declares things in its answer, and a person in commit trailers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    Agent,
    Person,
}

pub fn failure(cause: &FailureCause, audience: Audience) -> Failure {
    let fact = fact(cause);
    let message = match remedy(cause, audience) {
        Some(remedy) => format!("{fact}. {remedy}."),
        // A broken rule's fact ends in a sentence of the rule's own.
        None if matches!(cause, FailureCause::RuleBroken(_)) => fact.clone(),
        None => format!("{fact}."),
    };
    Failure {
        gate: cause.gate(),
        message,
        output: output(cause),
        summary: Some(fact),
        protected_path: match cause {
            FailureCause::OutOfScope {
                path,
                fault: ScopeFault::Trespass(Trespass::Protected(_)),
                ..
            } => Some(path.clone()),
            _ => None,
        },
    }
}

pub fn waiver(cause: &WaiverCause) -> Waiver {
    Waiver {
        subject: cause.subject().to_owned(),
        fact: format!("{}.", waiver_fact(cause)),
        reason: cause.reason().map(String::from),
        output: waiver_output(cause),
        is_blind_spot: matches!(
            cause,
            WaiverCause::BlindSpot(_) | WaiverCause::FailsOnBase { .. }
        ),
    }
}

/// Why a task ends before any agent has worked on it.
pub fn broken_base(check: &CheckFault, key: &TaskKey) -> String {
    let retry = match key {
        TaskKey::Local(name) => format!("run `galley retry {name}`"),
        TaskKey::Issue(_) | TaskKey::Pull(_) => "comment `/galley retry`".into(),
    };
    format!(
        "No test can load on the base, so no agent was started. {}. Mend that, or `setup` in \
         `.galley/environment.yaml`. If mending it is the task, {retry}.\n\n{}",
        check_fault(check),
        fenced(&clip(&check.output, BROKEN_BASE_BYTES), "")
    )
}

/// What is wrong, without a full stop.
fn fact(cause: &FailureCause) -> String {
    match cause {
        FailureCause::NothingChanged => "Nothing changed".into(),
        FailureCause::OutOfScope { path, fault, .. } => format!("`{path}` {}", scope_fault(fault)),
        FailureCause::ConflictMarkers { path } => format!("`{path}` has conflict markers"),
        FailureCause::Unfiltered { path, filter } => format!(
            "`{path}` is under the git filter `{filter}`, which Galley does not run, so it would be committed in clear"
        ),
        FailureCause::Secret { path, line, kind } => secret(path, *line, *kind),
        FailureCause::RuleBroken(breach) => {
            format!(
                "This rule is not met: {} {}",
                breach.assertion, breach.problem
            )
        }
        FailureCause::CheckBroke(check) => check_fault(check),
        FailureCause::TestsFail {
            check,
            command,
            tests,
            ..
        } => {
            format!(
                "The check `{check}` (`{command}`) has {}",
                count(tests.len(), "failing test")
            )
        }
        FailureCause::MadeFlaky { check, tests } => format!(
            "The check `{check}` has {} that the change makes fail in some runs and pass in others",
            count(tests.len(), "test")
        ),
        FailureCause::TestsLost(lost) => lost_tests(lost),
        FailureCause::OldTestsFail { check, .. } => old_tests_fail(check),
        FailureCause::SkeletonUnfilled { criterion, test } => {
            format!(
                "The skeleton test `{}` for {criterion} {}",
                test.name,
                proof_flaw(&test.flaw)
            )
        }
        FailureCause::NamedTestAmiss { criterion, test } => format!(
            "`{}` is named for {criterion}, but {}",
            test.name,
            proof_flaw(&test.flaw)
        ),
        FailureCause::Unproved(missing) => {
            format!(
                "{} has no proof: {}",
                missing.criterion,
                flawed_tests(&missing.tests)
            )
        }
        FailureCause::WaiverNotAsked(cause) => waiver_fact(cause),
        FailureCause::More { count, .. } => format!("{count} more like these"),
    }
}

/// What would satisfy the gate, without a full stop.
fn remedy(cause: &FailureCause, audience: Audience) -> Option<String> {
    Some(match cause {
        FailureCause::NothingChanged => match audience {
            Audience::Agent => "Make the change, or answer `blocked` if there is nothing to do".into(),
            Audience::Person => return None,
        },
        FailureCause::OutOfScope { inherited, .. } => put_back(inherited.as_ref()),
        FailureCause::ConflictMarkers { .. } => {
            "Resolve the conflict, and remove each `<<<<<<<`, `=======` and `>>>>>>>` line".into()
        }
        FailureCause::Unfiltered { .. } => {
            "Undo the change to it. If the filter hides nothing, a maintainer can list the path in `secrets.allow`".into()
        }
        FailureCause::Secret { .. } => {
            "Remove it. If a test needs one, build an obviously fake value at run time".into()
        }
        FailureCause::CheckBroke(_) => "It has to pass".into(),
        FailureCause::TestsFail { .. } => "Each has to pass".into(),
        FailureCause::MadeFlaky { .. } => "Find what depends on chance, time, order or shared state, and make each pass every time".into(),
        FailureCause::TestsLost(lost) => keep_or_declare(lost.fate, audience),
        FailureCause::OldTestsFail { .. } => keep_or_declare(Fate::Fails, audience),
        FailureCause::SkeletonUnfilled { .. } => "Fill it in, keep its name, and make it pass".into(),
        FailureCause::NamedTestAmiss { .. } => "Every test that is named has to run and pass".into(),
        FailureCause::Unproved(missing) => prove_or_excuse(missing, audience),
        FailureCause::WaiverNotAsked(cause) => format!(
            "If that is meant, say why in a commit trailer `Waive: {} -- REASON`",
            cause.subject()
        ),
        FailureCause::RuleBroken(_) | FailureCause::More { .. } => return None,
    })
}

fn output(cause: &FailureCause) -> Option<String> {
    match cause {
        FailureCause::RuleBroken(breach) => {
            Some(breach.excerpt.join("\n")).filter(|text| !text.is_empty())
        }
        FailureCause::CheckBroke(check) => Some(check.output.trim_end().to_owned()),
        FailureCause::TestsFail { tests, output, .. } => Some(failing_tests(tests, output)),
        FailureCause::MadeFlaky { tests, .. } => Some(failing_tests(tests, "")),
        FailureCause::TestsLost(lost) => Some(messages_of(lost)).filter(|text| !text.is_empty()),
        FailureCause::OldTestsFail { output, .. } => Some(output.clone()),
        FailureCause::WaiverNotAsked(cause) => waiver_output(cause),
        FailureCause::NothingChanged
        | FailureCause::OutOfScope { .. }
        | FailureCause::ConflictMarkers { .. }
        | FailureCause::Unfiltered { .. }
        | FailureCause::Secret { .. }
        | FailureCause::SkeletonUnfilled { .. }
        | FailureCause::NamedTestAmiss { .. }
        | FailureCause::Unproved(_)
        | FailureCause::More { .. } => None,
    }
}

/// What Galley saw, without the last full stop.
fn waiver_fact(cause: &WaiverCause) -> String {
    match cause {
        WaiverCause::FailsOnBase { check, .. } => {
            format!(
                "{}, both on the base and with the change",
                check_fault(check)
            )
        }
        WaiverCause::ChangedTests { losses, .. } => {
            losses.iter().map(lost_tests).collect::<Vec<_>>().join(". ")
        }
        WaiverCause::OldTestsFail { check, .. } => old_tests_fail(check),
        WaiverCause::AuthorsTestsEdited { path } => {
            format!("The fix rewrites or removes lines of the author's tests in `{path}`")
        }
        WaiverCause::Rescue { rescue, .. } => rescues::rescue(rescue),
        WaiverCause::WeakenedTests { weakenings, .. } => rescues::weakenings(weakenings),
        WaiverCause::ChangedTestsUnseen(_) => {
            "No check reports its tests one by one, so Galley cannot tell what this covers".into()
        }
        WaiverCause::Untested { .. } => "No test proves it".into(),
        WaiverCause::Untestable { .. } => "No check ran, so no test can prove it".into(),
        WaiverCause::DoubtfulFile(lead) => format!(
            "The change {}, so the checks may not show what it really does: `{}`",
            lead.kind, lead.text
        ),
        WaiverCause::UnnoticedLogic { functions, .. } => format!(
            "No test fails, whatever fault Galley puts in the new logic of `{}`",
            functions.join("`, `")
        ),
        WaiverCause::BlindSpot(spot) => blind_spots::fact(spot),
    }
}

fn waiver_output(cause: &WaiverCause) -> Option<String> {
    match cause {
        WaiverCause::FailsOnBase { check, base_output } => Some(format!(
            "On the base:\n{base_output}\n\nWith the change:\n{}",
            check.output
        )),
        WaiverCause::OldTestsFail { output, .. } => Some(output.clone()),
        WaiverCause::Rescue { rescue, .. } => rescues::rescue_output(rescue),
        WaiverCause::WeakenedTests { weakenings, .. } => {
            Some(rescues::weakenings_output(weakenings))
        }
        WaiverCause::BlindSpot(BlindSpot::BaseUnseen(check)) => Some(check.output.clone()),
        _ => None,
    }
}

fn old_tests_fail(check: &str) -> String {
    format!("The check `{check}` fails when the change is run with the base's tests")
}

fn scope_fault(fault: &ScopeFault) -> String {
    match fault {
        ScopeFault::Trespass(Trespass::NotAllowed) => "is outside the allowed paths".into(),
        ScopeFault::Trespass(Trespass::Forbidden(pattern)) => {
            format!("is forbidden by the task (`{pattern}`)")
        }
        ScopeFault::Trespass(Trespass::Protected(pattern)) => {
            format!("is protected by the repository (`{pattern}`)")
        }
        ScopeFault::TooLarge => "is over GitHub's limit of 100 MiB for a file".into(),
    }
}

fn put_back(inherited: Option<&TreeId>) -> String {
    match inherited {
        Some(tree) => {
            format!("Put it back as it is on the branch, with `git restore --source={tree}`")
        }
        None => "Put it back as it is on the base".into(),
    }
}

fn secret(path: &str, line: Option<u32>, kind: SecretKind) -> String {
    let place = line.map_or("The name".into(), |line| format!("Line {line}"));
    let what = match kind {
        SecretKind::Own => "one of this run's credentials",
        SecretKind::Passed => "a secret from this run's environment",
        SecretKind::Format(name) => name,
    };
    format!("{place} of `{path}` holds what looks like {what}")
}

/// The failing tests' own messages, and the whole run's output if one of them has none.
fn failing_tests(tests: &[TestResult], run_output: &str) -> String {
    let mut text = String::new();
    for (index, test) in tests.iter().take(MAX_FAILING_NAMED).enumerate() {
        text += &failed_line(index, test.name.as_str(), test.message.as_deref());
    }
    if tests
        .iter()
        .any(|test| test.message.is_none() || test.status == TestStatus::Unloaded)
    {
        text += run_output;
    }
    text.trim_end().to_owned()
}

fn messages_of(lost: &LostTests) -> String {
    let with_message = lost.losses.iter().filter(|loss| loss.message.is_some());
    let mut text = String::new();
    for (index, loss) in with_message.take(MAX_LOSSES_NAMED).enumerate() {
        text += &failed_line(index, loss.subject.as_str(), loss.message.as_deref());
    }
    text.trim_end().to_owned()
}

/// The entry at `index` of a list of failed tests.
fn failed_line(index: usize, name: &str, message: Option<&str>) -> String {
    match message.filter(|_| index < MAX_FAILING_QUOTED) {
        Some(message) => format!("FAILED {name}\n{}\n\n", clip(message.trim(), QUOTE_BYTES)),
        None => format!("FAILED {name}\n"),
    }
}

fn name_of_loss(loss: &Loss) -> String {
    if loss.is_whole_check {
        format!("the whole check `{}`", loss.subject)
    } else {
        format!("`{}`", loss.subject)
    }
}

fn lost_tests(lost: &LostTests) -> String {
    let total = lost.losses.iter().map(|loss| loss.tests.len()).sum();
    let verb = if total == 1 { "is" } else { "are" };
    let fate = match lost.fate {
        Fate::Missing => "no longer run",
        Fate::Skipped => "now skipped",
        Fate::Fails => "failing if left as before",
        Fate::DoesNotLoad => "not loading or compiling if left as before",
        Fate::Rewritten => "both moved and rewritten",
    };
    let named = lost.losses.iter().take(MAX_LOSSES_NAMED);
    let names: Vec<_> = named.map(name_of_loss).collect();
    let more = if lost.losses.len() > MAX_LOSSES_NAMED {
        " and more"
    } else {
        ""
    };
    format!(
        "{} that passed on the base {verb} {fate}: {}{more}",
        count(total, "test"),
        names.join(", ")
    )
}

fn keep_or_declare(fate: Fate, audience: Audience) -> String {
    let keep = match fate {
        Fate::Missing | Fate::Skipped => "Bring them back",
        Fate::Fails | Fate::DoesNotLoad => "Keep the behaviour that they expect",
        Fate::Rewritten => "Move them unchanged",
    };
    let place = match audience {
        Audience::Agent => "`changed_tests`",
        Audience::Person => "a commit trailer `Changed-Test:`",
    };
    format!(
        "{keep}. If the task requires this, declare them in {place} with the reason; a file or a glob will do"
    )
}

fn flawed_tests(tests: &[FlawedTest]) -> String {
    if tests.is_empty() {
        return "no test is named".into();
    }
    let explained = tests.iter().take(MAX_FLAWS_EXPLAINED);
    let flaws: Vec<_> = explained
        .map(|test| format!("`{}` {}", test.name, proof_flaw(&test.flaw)))
        .collect();
    flaws.join("; ")
}

fn proof_flaw(flaw: &ProofFlaw) -> String {
    match flaw {
        ProofFlaw::Ambiguous(names) => format!("could mean any of `{}`", names.join("`, `")),
        ProofFlaw::NotFound => "is not among the tests that the checks ran".into(),
        ProofFlaw::Now(seen) => format!("{seen} now"),
        ProofFlaw::OnBase(Seen::NotRun) => {
            "cannot run on the base and uses nothing that the change adds".into()
        }
        ProofFlaw::OnBase(Seen::Hollow) => {
            "still passes when the new functions do nothing and new parameters are ignored, so it asserts nothing about them".into()
        }
        ProofFlaw::OnBase(Seen::Swallowed) => "catches the failure of each of its assertions".into(),
        ProofFlaw::OnBase(Seen::Unreported) => {
            "has no result on the base, where its check stops before the tests".into()
        }
        ProofFlaw::OnBase(seen) => format!("{seen} without the change"),
    }
}

fn prove_or_excuse(missing: &MissingProof, audience: Audience) -> String {
    let wanted = match missing.needs {
        EvidenceKind::NewTest => "It needs a test that fails without the change and passes with it",
        EvidenceKind::ExistingTests | EvidenceKind::Review => "Name tests that exist and pass",
    };
    if !missing.may_be_waived {
        return wanted.into();
    }
    let place = match audience {
        Audience::Agent => "`untested_because`",
        Audience::Person => "a commit trailer `Untested:`",
    };
    format!("{wanted}, or say in {place} why there can be none")
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::lang::TestName;
    use crate::task::RunFault;

    fn messages(causes: &[FailureCause], audience: Audience) -> String {
        let failures = causes.iter().map(|cause| failure(cause, audience));
        failures
            .map(|failure| format!("{}: {}\n", failure.gate, failure.message))
            .collect()
    }

    fn broken_check() -> CheckFault {
        CheckFault {
            id: "lint".into(),
            command: "make lint".into(),
            fault: RunFault::Exited(2),
            output: "E1".into(),
        }
    }

    fn causes_with_a_way_out() -> [FailureCause; 3] {
        let name = TestName::from_flat("a.py::test_old");
        let loss = Loss {
            fate: Fate::Skipped,
            subject: name.clone(),
            is_whole_check: false,
            tests: vec![name],
            message: None,
        };
        let hollow = FlawedTest {
            name: "test_new".into(),
            flaw: ProofFlaw::OnBase(Seen::Passes),
        };
        let made_up = FlawedTest {
            name: "test_none".into(),
            flaw: ProofFlaw::NotFound,
        };
        [
            FailureCause::NothingChanged,
            FailureCause::TestsLost(LostTests {
                fate: Fate::Skipped,
                losses: vec![loss],
            }),
            FailureCause::Unproved(MissingProof {
                criterion: "AC1".into(),
                needs: EvidenceKind::NewTest,
                tests: vec![hollow, made_up],
                may_be_waived: true,
            }),
        ]
    }

    #[test]
    fn an_agent_is_pointed_to_its_answer() {
        assert_snapshot!(messages(&causes_with_a_way_out(), Audience::Agent), @"
        scope: Nothing changed. Make the change, or answer `blocked` if there is nothing to do.
        inventory: 1 test that passed on the base is now skipped: `a.py::test_old`. Bring them back. If the task requires this, declare them in `changed_tests` with the reason; a file or a glob will do.
        proof: AC1 has no proof: `test_new` passes without the change; `test_none` is not among the tests that the checks ran. It needs a test that fails without the change and passes with it, or say in `untested_because` why there can be none.
        ");
    }

    #[test]
    fn a_person_is_pointed_to_commit_trailers() {
        let mut causes = causes_with_a_way_out().to_vec();
        let waiver = WaiverCause::FailsOnBase {
            check: broken_check(),
            base_output: "E1".into(),
        };
        causes.push(FailureCause::WaiverNotAsked(waiver));
        assert_snapshot!(messages(&causes, Audience::Person), @"
        scope: Nothing changed.
        inventory: 1 test that passed on the base is now skipped: `a.py::test_old`. Bring them back. If the task requires this, declare them in a commit trailer `Changed-Test:` with the reason; a file or a glob will do.
        proof: AC1 has no proof: `test_new` passes without the change; `test_none` is not among the tests that the checks ran. It needs a test that fails without the change and passes with it, or say in a commit trailer `Untested:` why there can be none.
        checks: The check `lint` (`make lint`) exited with status 2, both on the base and with the change. If that is meant, say why in a commit trailer `Waive: lint -- REASON`.
        ");
    }

    #[test]
    fn a_failure_names_the_file_or_the_check_at_fault() {
        let protected = ScopeFault::Trespass(Trespass::Protected(".github".into()));
        let causes = [
            FailureCause::OutOfScope {
                path: ".github/ci.yml".into(),
                fault: protected,
                inherited: None,
            },
            FailureCause::Secret {
                path: "a.py".into(),
                line: Some(3),
                kind: SecretKind::Own,
            },
            FailureCause::CheckBroke(broken_check()),
        ];
        assert_snapshot!(messages(&causes, Audience::Agent), @"
        scope: `.github/ci.yml` is protected by the repository (`.github`). Put it back as it is on the base.
        secrets: Line 3 of `a.py` holds what looks like one of this run's credentials. Remove it. If a test needs one, build an obviously fake value at run time.
        checks: The check `lint` (`make lint`) exited with status 2. It has to pass.
        ");
    }

    #[test]
    fn a_runs_whole_output_is_shown_only_if_a_test_has_no_message() {
        let mut test = TestResult {
            name: TestName::from_flat("adds"),
            status: TestStatus::Failed,
            message: None,
        };
        assert_eq!(
            failing_tests(&[test.clone()], "all of it"),
            "FAILED adds\nall of it"
        );
        test.message = Some("1 is not 2".into());
        assert_eq!(
            failing_tests(&[test], "all of it"),
            "FAILED adds\n1 is not 2"
        );
    }
}
