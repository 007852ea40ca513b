//! What Galley says about one task, from its start to its acceptance, as a maintainer reads it.

use insta::assert_snapshot;
use serde_json::{Value, from_value, json};

use super::*;
use crate::contract::{Cli, Contract, Standards, Task};
use crate::ids::{CommitId, IssueNumber, PullNumber, Revision, TreeId};
use crate::task::{
    Behaviors, Event, GateReport, Holder, Origin, Outcome, Record, Screening, Shown, TaskKey,
    TaskState,
};
use crate::trace::Usage;

const TASK: &str = "## Acceptance criteria\n\
    - It greets the world\n\
    - Names still work (evidence: existing_tests)\n\
    - It reads well (evidence: review)\n";
const PROFILE: &str = "required_checks: []\nreview_dimensions: [{id: fit, pass: It fits in}]\n";

pub(super) fn new_record() -> Record {
    let files = [(".galley/quality.yaml", PROFILE)].into_iter().collect();
    let task = Task::from_issue("Greet, and fix #7", TASK).unwrap();
    let contract = Contract::new(task, Standards::read(&files).unwrap(), &[Cli::Claude]);
    let origin = Origin {
        key: TaskKey::Issue(IssueNumber(1)),
        nonce: "nonce".into(),
        base: Revision {
            commit: CommitId("base".into()),
            tree: TreeId("base".into()),
        },
        base_branch: "main".into(),
        branch: "galley/issue-1".into(),
        inherited: None,
    };
    Record::new(origin, contract.unwrap())
}

fn links() -> Links {
    Links {
        run_url: Some("https://github.example/run".into()),
    }
}

fn check(id: &str, status: &str) -> Value {
    let none = json!({"first": [], "total": 0});
    json!({
        "id": id, "command": format!("make {id}"), "required": true, "status": status, "passed_tests": 0,
        "failing": none, "already_failing": none, "flaky": none,
    })
}

fn gate_report(failures: Value) -> GateReport {
    let mut tests = check("tests", "passed");
    tests["passed_tests"] = json!(12);
    tests["skipped_tests"] = json!(2);
    tests["already_failing"] = json!({"first": ["test_old"], "total": 3});
    let report = json!({
        "failures": failures,
        "checks": [tests, check("lint", "fails_on_base"), check("docs", "not_needed")],
        "waivers": [{"subject": "test_name", "fact": "It was changed.", "reason": "A new default"}],
        "proofs": [
            {"criterion": "AC1", "test": "test_world", "base": "fails", "now": "passes"},
            {"criterion": "AC1", "test": "test_new", "base": "does_not_load", "now": "passes"},
            {"criterion": "AC2", "test": "tests", "base": "passes", "now": "passes"},
        ],
        "leads": [], "unprobed": 0,
    });
    from_value(report).unwrap()
}

/// Takes a new attempt through the gates, which find `failures`.
pub(super) fn attempt(record: &mut Record, failures: Value) {
    let claim = json!({
        "status": "completed", "summary": "Added a default.", "decisions": ["Kept the comma"], "risks": ["None"],
    });
    record.apply(Event::Attempted {
        left_out: Vec::new(),
        tree: TreeId(record.attempts.len().to_string()),
        claim: from_value(claim).unwrap(),
        behaviors: Behaviors::default(),
        usage: Usage {
            input_tokens: 60_000,
            cost_usd: 0.2,
            ..Usage::default()
        },
    });
    record.apply(Event::Screened {
        screening: Screening::default(),
        salvage: None,
    });
    record.apply(Event::GatesRan(gate_report(failures)));
}

pub(super) fn publish(record: &mut Record) {
    let attempt = record.attempts.len() - 1;
    let commit = CommitId(attempt.to_string());
    let pushed = Some(commit.clone());
    record.apply(Event::Committed { attempt, commit });
    record.apply(Event::Published(Shown {
        pull: Some(PullNumber(2)),
        pushed,
    }));
}

/// Gives the last attempt a verdict. Only its first finding is on a line of the diff.
pub(super) fn judge(record: &mut Record, is_accepted: bool, findings: Value, resolved: &[&str]) {
    let verdict = json!({
        "status": if is_accepted { "accepted" } else { "needs_revision" },
        "summary": "Looked at it.",
        "criteria": [
            {"id": "AC1", "passed": true, "evidence": "Tested"},
            {"id": "AC2", "passed": true, "evidence": "Unchanged"},
            {"id": "AC3", "passed": is_accepted, "evidence": "Read it"},
        ],
        "dimensions": [{"id": "fit", "passed": true, "evidence": "Plain"}],
        "waivers": [{"subject": "test_name", "granted": true, "reason": "It follows"}],
        "findings": findings, "resolved": resolved,
    });
    record.apply(Event::Reviewed {
        verdict: from_value(verdict).unwrap(),
        failing: Vec::new(),
        findings_in_diff: if is_accepted { vec![] } else { vec![0] },
        usage: Usage::default(),
    });
}

/// A first attempt that fails a gate, and a second with two findings.
fn turned_down() -> Record {
    let mut record = new_record();
    attempt(
        &mut record,
        json!([{"gate": "checks", "message": "`tests` fails."}]),
    );
    attempt(&mut record, json!([]));
    publish(&mut record);
    let findings = json!([
        {"severity": "high", "path": "greet.sh", "line": 3, "title": "No quotes", "detail": "It splits.", "suggestion": "echo \"$1\""},
        {"severity": "medium", "path": "NEWS", "title": "No news", "detail": "Tell @users.", "suggestion": "- A default"},
    ]);
    judge(&mut record, false, findings, &[]);
    record
}

fn accepted() -> Record {
    let mut record = turned_down();
    attempt(&mut record, json!([]));
    publish(&mut record);
    judge(&mut record, true, json!([]), &["F1", "F2"]);
    record
}

/// `text` with a dot for each zero-width space.
fn visible(text: &str) -> String {
    text.replace('\u{200b}', "·")
}

#[test]
fn the_status_of_work_in_progress_tells_the_step_and_each_attempt() {
    let status = status(&turned_down(), &links());
    assert_eq!(status.label, Some("galley:working"));
    assert_snapshot!(status.body, @r"
    <!-- galley:status -->

    ### ⏳ Galley is working

    Attempt 3 of 10: the executor writes the change, and the gates test it.

    The work is in #2.

    ### Criteria

    - ✅ **AC1** It greets the world
    - ✅ **AC2** Names still work
    - ❌ **AC3** It reads well

    ### Attempts

    |  | Gates | Review |
    | --- | --- | --- |
    | 1 | ❌ checks |  |
    | 2 | ✅ with 1 waiver | ❌ 2 findings |

    ---
    Galley · [log](https://github.example/run)
    ");
}

#[test]
fn the_status_of_accepted_work_points_to_the_pull_request() {
    let mut record = accepted();
    record.apply(Event::HostsBlocked("`a.example` was blocked.".into()));
    assert_snapshot!(status(&record, &links()).body, @r"
    <!-- galley:status -->

    ### ✅ Galley is done: #2 is ready for your review

    The gates passed and the supervisor accepted the change.

    To ask for more, comment `/galley retry` and what you want.

    ### Criteria

    - ✅ **AC1** It greets the world
    - ✅ **AC2** Names still work
    - ✅ **AC3** It reads well

    ### Attempts

    |  | Gates | Review |
    | --- | --- | --- |
    | 1 | ❌ checks |  |
    | 2 | ✅ with 1 waiver | ❌ 2 findings |
    | 3 | ✅ with 1 waiver | ✅ accepted |

    ### Notes

    - `a.example` was blocked.

    ---
    3 attempts · 180k tokens, $0.60 · executor `claude` · supervisor `claude` · [log](https://github.example/run)
    ");
}

#[test]
fn each_ending_has_a_label_and_says_how_to_go_on() {
    let mut paused = Outcome::Paused.because("The reason.");
    paused.resume_at = Some(1_800_000_000);
    let endings = [
        Outcome::NeedsInput
            .because("The reason.")
            .with(vec!["Which one?".into()]),
        paused,
        Outcome::Stopped.because("The reason."),
        Outcome::NeedsHuman.because("The reason."),
        Outcome::Invalid.because("The reason."),
        Outcome::Failed.because("The reason."),
    ];
    let statuses = endings.map(|ending| {
        let status = status_without_record(&ending, &Links::default());
        format!("[{}] {}", status.label.unwrap_or_default(), status.body)
    });
    assert_snapshot!(statuses.join("\n"), @r"
    [galley:needs-input] <!-- galley:status -->

    ### ❓ Galley has a question

    The reason.

    - Which one?

    Comment `/galley retry` and your answer.

    [galley:paused] <!-- galley:status -->

    ### ⏸️ Galley is paused

    The reason.

    The work is saved, and the schedule resumes it after 2027-01-15 08:00 UTC. To go on now, comment `/galley retry`.

    [] <!-- galley:status -->

    ### ⏹️ Galley has stopped

    The reason.

    To go on, comment `/galley retry`.

    [galley:needs-human] <!-- galley:status -->

    ### 🙋 Galley needs a maintainer

    The reason.

    Comment `/galley retry`, with advice if you have any, or `/galley restart`.

    [galley:needs-input] <!-- galley:status -->

    ### ⚠️ Galley cannot read this task

    The reason.

    Mend that, then comment `/galley retry`.

    [galley:needs-human] <!-- galley:status -->

    ### ❌ Galley failed

    The reason.

    Mend that, then comment `/galley retry`.
    ");
}

#[test]
fn an_accepted_pull_request_starts_with_what_needs_a_maintainers_eye() {
    let pull = pull_request(&accepted()).unwrap();
    assert!(pull.is_ready && pull.state == CommitState::Accepted);
    assert_eq!(pull.resolved, ["<!-- galley:nonce:F1 -->"]);
    assert_snapshot!(pull.body, @"
    ✅ **Accepted.** The gates passed and the supervisor agreed. Closes #1.

    ### Needs your eye

    - `test_name`: It was changed.
      - The author's reason: A new default
      - The supervisor waived this: It follows
    - Already failing on the base: `test_old` and 2 more

    ### What changed

    Added a default.

    ### Criteria

    |  | Criterion | Test | On the base | Now |
    | --- | --- | --- | --- | --- |
    | ✅ | **AC1** It greets the world | `test_world` | **fails** | passes |
    |  |  | `test_new` | does not load (weaker proof) | passes |
    | ✅ | **AC2** Names still work | the whole `tests` check *(existing test)* | passes | passes |
    | ✅ | **AC3** It reads well | *judged by review* |  |  |

    ### Resolved in review

    - **F1 · high** No quotes
    - **F2 · medium** No news

    ### Decisions

    - Kept the comma

    ### Risks

    - None

    ### Checks

    |  | Check | Result |
    | --- | --- | --- |
    | ⚠️ | **lint** `make lint` | fails on the base too |

    <details><summary>✅ 1 check passed, with 12 tests</summary>

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `make tests` | 12 tests passed, 2 skipped |
    | ➖ | **docs** `make docs` | not run: none of its paths changed |

    </details>

    <details><summary>The supervisor's evidence, and a score of 100 for the standards</summary>

    |  | Subject | Evidence |
    | --- | --- | --- |
    | ✅ | **AC1** | Tested |
    | ✅ | **AC2** | Unchanged |
    | ✅ | **AC3** | Read it |
    | ✅ | **fit** It fits in | Plain |

    </details>

    ---
    Galley · 3 attempts · 180k tokens, $0.60 · executor `claude` · supervisor `claude`
    ");
}

#[test]
fn a_pull_request_that_was_given_up_says_what_is_open() {
    let mut record = turned_down();
    let ending = Outcome::NeedsHuman.because("No attempts are left.");
    record.apply(Event::Halted(ending.with(vec!["Two findings".into()])));
    let pull = pull_request(&record).unwrap();
    assert!(!pull.is_ready && pull.state == CommitState::NotAccepted);
    let (top, _) = pull.body.split_once("### What changed").unwrap();
    assert_snapshot!(top, @"
    ⚠️ **Not accepted.** This draft keeps the work so far. Closes #1.

    No attempts are left.

    - Two findings

    ### Needs your eye

    - Open: **F1 · high** No quotes
    - Open: **F2 · medium** No news
    - `test_name`: It was changed.
      - The author's reason: A new default
      - The supervisor waived this: It follows
    - Not met: **AC3** Read it
    - Already failing on the base: `test_old` and 2 more
    ");
}

#[test]
fn a_pull_request_that_awaits_its_review_is_pending() {
    let mut record = new_record();
    attempt(&mut record, json!([]));
    assert_eq!(pull_request(&record), None);
    publish(&mut record);
    let pull = pull_request(&record).unwrap();
    assert_eq!(pull.state, CommitState::Pending);
    assert_snapshot!(pull.body.lines().next().unwrap(), @"⏳ **In progress.** Galley marks this ready once it is accepted. Closes #1.");
}

#[test]
fn a_title_and_a_commit_message_close_no_issue() {
    let record = accepted();
    assert_snapshot!(visible(&pull_request(&record).unwrap().title), @"Greet, and fix #·7");
    assert_snapshot!(visible(&commit_message(&record, 1)), @r"
    Greet, and fix #·7

    Galley-Attempt: 2
    ");
}

#[test]
fn a_review_has_its_findings_inline_where_they_can_be_placed() {
    let reviews = pull_request(&accepted()).unwrap().reviews;
    assert_snapshot!(visible(&reviews[0].body), @r"
    <!-- galley:nonce:review-2 -->

    ### ❌ Not accepted (attempt 2)

    Looked at it.

    ### In the way

    - Criterion AC3 is not met: Read it
    - 2 findings below: F1, F2

    ---
    **F2 · medium** No news in `NEWS`

    Tell @·users.

    ```
    - A default
    ```
    ");
    assert_snapshot!(reviews[0].comments[0].body, @r#"
    <!-- galley:nonce:F1 -->

    **F1 · high** No quotes

    It splits.

    ```suggestion
    echo "$1"
    ```
    "#);
    assert!(reviews[0].body_alone.contains("No quotes at `greet.sh:3`"));
    assert_snapshot!(reviews[1].body, @r"
    <!-- galley:nonce:review-3 -->

    ### ✅ Accepted (attempt 3)

    Looked at it.

    ### Resolved

    - **F1 · high** No quotes
    - **F2 · medium** No news
    ");
}

#[test]
fn a_verification_lists_failures_proofs_and_checks() {
    let failures = json!([{"gate": "checks", "message": "`tests` fails.", "output": "1 failed"}]);
    assert_snapshot!(verification(&gate_report(failures)), @"
    ❌ **A gate failed.**

    **checks:** `tests` fails.

    ```
    1 failed
    ```

    ### Needs your eye

    - `test_name`: It was changed.
      - The author's reason: A new default
    - Already failing on the base: `test_old` and 2 more

    ### Proof

    | Criterion | Test | On the base | Now |
    | --- | --- | --- | --- |
    | AC1 | `test_world` | **fails** | passes |
    | AC1 | `test_new` | does not load (weaker proof) | passes |
    | AC2 | the whole `tests` check | passes | passes |

    ### Checks

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `make tests` | 12 tests passed, 2 skipped |
    | ⚠️ | **lint** `make lint` | fails on the base too |
    | ➖ | **docs** `make docs` | not run: none of its paths changed |
    ");
    assert_snapshot!(verification(&GateReport::default()), @r"
    ✅ **The gates passed.**

    ### Needs your eye

    - **No test proves this change:** none fails without it.
    - **No check ran** on this change.
    ");
}

#[test]
fn a_cost_says_how_sure_it_is() {
    let usages = [
        (0, 0, 0.0),
        (900, 0, 0.01),
        (2_500_000, 0, 3.0),
        (9000, 4000, 0.5),
        (9000, 9000, 0.0),
    ];
    let costs = usages.map(|(input_tokens, unpriced_tokens, cost_usd)| {
        cost(Usage {
            input_tokens,
            unpriced_tokens,
            cost_usd,
            ..Usage::default()
        })
    });
    assert_snapshot!(costs.join("\n"), @r"
    no usage reported
    900 tokens, $0.01
    2.5M tokens, $3.00
    9k tokens, about $0.50 (4k tokens at an unknown price)
    9k tokens at an unknown price
    ");
}

#[test]
fn commands_are_answered_in_plain_words() {
    let starting = TaskState {
        holder: Some(Holder {
            run: 1,
            run_attempt: 1,
            nonce: String::new(),
            lease_ends: 0,
        }),
        ..TaskState::default()
    };
    let stopped = TaskState {
        early_end: Some(Outcome::Stopped.because("The label was removed.")),
        ..TaskState::default()
    };
    let all = [
        answers::standing(&TaskState::default(), &links()),
        answers::standing(&starting, &links()),
        answers::standing(&stopped, &links()),
        answers::standards_proposed(PullNumber(3)),
        answers::retrospective_failed("No <key>."),
        answers::recurring_issue(".galley/tasks/a.yaml", "goal: Greet\n"),
        answers::ISSUE_CLOSED.into(),
        answers::NOTHING_TO_LEARN_FROM.into(),
        answers::HELP.into(),
    ];
    assert_snapshot!(all.join("\n"), @r"
    Galley has not worked on this. Comment `/galley retry` to start.
    Galley is just starting on this.
    ### ⏹️ Galley has stopped

    The label was removed.

    To go on, comment `/galley retry`.

    ---
    Galley · [log](https://github.example/run)

    Galley proposes changes to the standards in #3.
    Galley could not hold the retrospective. No \<key>.
    Galley opened this on the schedule in `.galley/tasks/a.yaml`.

    ```yaml
    goal: Greet
    ```

    The issue is closed. Reopen it first.
    Galley has no record of this issue, as it keeps none once an issue is closed. Comment `/galley learn` on the pull request instead.
    Start a line with one of these, on the issue or its pull request:

    | Command | What Galley does |
    | --- | --- |
    | `/galley retry [request]` | Starts or goes on, with fresh limits. A request becomes a criterion |
    | `/galley ask QUESTION` | Answers from the code and the discussion, and changes nothing |
    | `/galley allow PATH...` | Lets this task change these protected paths, and goes on |
    | `/galley plan [request]` | Posts a plan and waits. With a request, it revises the plan |
    | `/galley approve` | Freezes the plan, and starts |
    | `/galley restart` | Starts again from the base, and reads the issue afresh |
    | `/galley review` | On any pull request: runs the gates, and posts one review |
    | `/galley fix [request]` | On a pull request from this repository: adds commits that mend it |
    | `/galley stop` | Stops, and keeps the work |
    | `/galley status` | Says how things stand |
    | `/galley learn` | Proposes standards from what the reviews found, in a pull request of its own |
    ");
}
