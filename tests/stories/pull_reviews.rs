//! Reviews of other people's pull requests.

use insta::assert_snapshot;
use regex::Regex;

use crate::support::*;

const EMPTY_NAME: &str = ". src/greet.sh\n[ \"$(greet '')\" = 'Hello, world' ]\n";
/// Passes [`WORLD_TEST`], and greets nobody for an empty name.
const FLAWED: (&str, &str) = (
    GREET,
    "# shellcheck shell=sh\ngreet() {\n  echo \"Hello, ${1-world}\"\n}\n",
);
const NEWS: (&str, &str) = ("NEWS", "A default.\n");

fn proposed(story: Story, files: &[(&str, &str)]) -> Story {
    story.executor([]).proposed_by("maintainer", files)
}

fn sound(story: Story) -> Story {
    proposed(story, &[FALLBACK, WORLD_TEST])
}

fn empty_name() -> Finding {
    Finding::new("An empty name is greeted").test("tests/empty.sh", "empty", EMPTY_NAME)
}

fn steady(story: &Story, review: &str) -> String {
    let commit = Regex::new(r"(reviewed|since) [0-9a-f]{7}").unwrap();
    story.steady(&commit.replace_all(review, "$1 COMMIT"))
}

/// Runs the workflow for `command`, which may make ten API requests.
#[track_caller]
fn within_ten_requests(story: &Story, command: &str) -> Run {
    story.github().calls.clear();
    let run = story.asks(command);
    let github = story.github();
    assert!(github.api_requests() <= 10, "{:?}", github.calls);
    run
}

#[test]
fn a_review_leads_with_what_was_reproduced_and_a_later_one_says_only_what_is_new() {
    let first = Verdict::revise(Finding::new("No check mentions it").at("check.sh", 2))
        .finding(Finding::new("The news are missing"))
        .finding(empty_name().severity("medium"));
    let second = Verdict::revise(Finding::new("No check mentions it").repeats("F1"))
        .resolves("F2")
        .resolves("F3");
    let story = Story::new()
        .supervisor([first, second])
        .executor([])
        .given(|github| github.users.extend([("colleague", "write")]))
        .proposed_by("colleague", &[FLAWED, WORLD_TEST])
        .given(|github| github.pull(PULL).closes = vec![1]);
    let theirs = story.their_head();

    within_ten_requests(&story, "/galley review").expect("reviewed");

    let pull = story.their_pull();
    assert_snapshot!(steady(&story, &story.last_review()), @"
    <!-- galley:nonce:review-1 -->

    ### ❌ Not ready to merge

    It needs another pass.

    ### Findings

    - **F3 · medium** An empty name is greeted at `src/greet.sh:3`. **Reproduced** by `empty`
    - **F1 · high** No check mentions it at `check.sh:2`
    - **F2 · high** The news are missing at `src/greet.sh:3`

    ---
    **F1 · high** No check mentions it at `check.sh:2`

    A caller would see the wrong greeting.

    ### What the tests prove

    | Test | On the base | Now |
    | --- | --- | --- |
    | `greets_the_world` | **fails** | passes |

    <details><summary>✅ 1 check passed, with 2 tests</summary>

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `sh check.sh` | 2 tests passed |

    </details>

    ---
    Galley reviewed COMMIT
    ");
    pull.threads[0]
        .first
        .body
        .has("Reproduced")
        .has(&format!("```sh\n{EMPTY_NAME}"));
    assert_eq!(
        (story.their_head(), story.verdict()),
        (theirs, "failure".into())
    );
    assert_eq!((pull.comments.len(), pull.is_draft), (1, false));
    assert_eq!(pull.body, "A name is not always known.");
    story.prompts("supervisor")[0]
        .has("A name is not always known.")
        .has("with no name prints");

    story.author_pushes(&[FALLBACK, NEWS]);
    within_ten_requests(&story, "/galley review").expect("reviewed");

    assert_snapshot!(steady(&story, &story.last_review()), @"
    <!-- galley:nonce:review-2 -->

    ### ❌ Not ready to merge

    It needs another pass.

    ### Still open

    - **F1 · high** No check mentions it

    ### Resolved

    - **F2 · high** The news are missing
    - **F3 · medium** An empty name is greeted

    <details><summary>✅ 1 check passed, with 2 tests</summary>

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `sh check.sh` | 2 tests passed |

    </details>

    ---
    Galley reviewed COMMIT, and says what is new since COMMIT
    ");
    let threads = story.their_pull().threads;
    assert!(threads.len() == 2 && threads.iter().all(|thread| thread.is_resolved));
    let prompt = &story.prompts("supervisor")[1];
    let (_, since) = prompt.split_once("## What changed since").unwrap();
    let (since, _) = since.split_once("## The whole change").unwrap();
    since.has("+A default.").lacks("greets_the_world");
}

#[test]
fn a_writers_pull_request_is_reviewed_once_for_each_head_unless_it_is_a_draft() {
    let story = sound(Story::new().supervisor([Verdict::accept(), Verdict::accept()]));
    story.github().pull(PULL).is_draft = true;
    story.pull_is("opened").expect("skipped");
    assert_eq!(story.github().calls, []);

    story.github().pull(PULL).is_draft = false;
    story.pull_is("ready_for_review").expect("reviewed");
    story.pull_is("reopened").expect("skipped");
    story.author_pushes(&[NEWS]);
    story.pull_is("synchronize").expect("reviewed");

    assert_eq!(story.their_pull().reviews.len(), 2);
    assert_eq!(story.verdict(), "success");
}

#[test]
fn a_push_during_a_review_makes_it_start_over() {
    for is_heard in [true, false] {
        let busy = "touch $NOTES/busy; until [ -e $NOTES/go ]; do sleep 0.1; done";
        let overtaken = Verdict::revise(Finding::new("No news")).sh(busy);
        let story = sound(Story::new().supervisor([overtaken, Verdict::accept()]));
        let running = story.start_job("pull_request", &story.pull_event("opened"));
        story.wait_for_note("busy");

        story.author_pushes(&[NEWS]);
        if is_heard {
            story.pull_is("synchronize").expect("skipped");
        }
        story.release();
        running.finish().expect("reviewed");

        let pull = story.their_pull();
        assert_eq!((pull.reviews.len(), pull.threads.len()), (1, 0));
        assert_eq!(pull.reviews[0].commit, story.their_head());
        assert!(pull.comments.is_empty());
        assert_eq!(story.verdict(), "success");
    }
}

#[test]
fn without_a_model_the_gates_part_is_posted_and_nothing_is_passed() {
    let story = sound(Story::new().environment("supervisor", "claude"));
    story.asks("/galley review").expect("reviewed");

    story
        .last_review()
        .has("Only the gates ran, for want of a model: ")
        .has("| `greets_the_world` | **fails** | passes |");
    assert_eq!(story.verdict(), "pending");
}

#[test]
fn a_broken_test_and_a_secret_fail_the_change_whatever_the_supervisor_says() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let files = [(GREET, "greet() {\n  echo Hello\n}\n"), ("login", &token)];
    let story = proposed(Story::new().supervisor([Verdict::accept()]), &files);
    let run = story.asks("/galley review").expect("reviewed");

    story
        .last_review()
        .has("Not ready to merge")
        .has("greets_by_name")
        .has("Line 1 of `login`")
        .lacks(&token);
    assert_eq!(story.verdict(), "failure");
    story.prompts("supervisor")[0]
        .has("greets_by_name")
        .lacks(&token);
    run.everything().lacks(&token);
}

#[test]
fn a_broken_test_does_not_hide_one_that_is_skipped() {
    let story = Story::new().supervisor([Verdict::accept()]);
    let skipping = "#!/bin/sh\necho 'not ok 1 - greets_by_name'\necho 'ok 2 - other # SKIP'\necho 1..2\nexit 1\n";
    story.remote.commit("main", &[("tests/other.sh", "true\n")]);
    let story = proposed(story, &[("check.sh", skipping)]);
    story.asks("/galley review").expect("reviewed");

    let review = story.last_review();
    let (fails, attention) = review.split_once("### Needs your eye").unwrap();
    fails.has("Failing: `greets_by_name`");
    attention
        .has("`other`")
        .has("skipped")
        .lacks("greets_by_name");
}

#[test]
fn an_old_test_that_was_changed_is_the_supervisors_to_rule_on() {
    let files = [
        (GREET, "greet() {\n  echo \"Hi, $1\"\n}\n"),
        (
            "tests/greets_by_name.sh",
            ". src/greet.sh\n[ \"$(greet reader)\" = 'Hi, reader' ]\n",
        ),
    ];
    let rulings = [false, true].map(|granted| Verdict::accept().waiver("greets_by_name", granted));
    let story = proposed(Story::new().supervisor(rulings), &files);

    for (words, verdict) in [("Not acceptable", "failure"), ("Acceptable", "success")] {
        story.asks("/galley review").expect("reviewed");
        story.last_review().has("`greets_by_name`").has(words);
        assert_eq!(story.verdict(), verdict);
    }
}

#[test]
fn a_failing_linter_does_not_keep_the_tests_from_being_measured() {
    let lint = "{id: lint, preferred_commands: ['! grep -r world src'], report: none}";
    let story = sound(Story::new().checks(&[TESTS_CHECK, lint]));
    story.asks("/galley review").expect("reviewed");

    story
        .last_review()
        .has("The check `lint`")
        .has("| `greets_the_world` | **fails** | passes |");
    assert_eq!(story.verdict(), "failure");
}

#[test]
fn a_writers_edit_of_documents_and_protected_files_passes_with_a_note() {
    let files = [NEWS, (".galley/quality.yaml", "required_checks: []\n")];
    let story = proposed(Story::new(), &files).given(|github| {
        github.pull(PULL).body.clear();
        github.pull(PULL).is_draft = true;
    });
    story.asks("/galley review").expect("reviewed");

    assert_snapshot!(steady(&story, &story.last_review()), @"
    <!-- galley:nonce:review-1 -->

    ### ✅ Nothing in the way

    The fallback works, and a test shows it.

    ### Needs your eye

    - **Changes protected files:** `.galley/quality.yaml`. This review goes by the default branch's settings.

    <details><summary>✅ 1 check passed, with 1 test</summary>

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `sh check.sh` | 1 test passed |

    </details>

    ---
    Galley reviewed COMMIT
    ");
    assert_eq!(story.verdict(), "success");
    assert!(story.their_pull().is_draft);
}

#[test]
fn a_pull_request_is_measured_against_where_it_left_its_own_base() {
    let story = Story::new().supervisor([Verdict::accept(), Verdict::accept()]);
    story.remote.commit("release", &[("VERSION", "1\n")]);
    story.remote.git(&["branch", TOPIC, "release"]);
    let story = sound(story).given(|github| github.pull(PULL).base = "release".into());
    story
        .remote
        .commit("release", &[(GREET, "greet() { echo \"Hello, $1\"; }\n")]);
    story.asks("/galley review").expect("reviewed");

    story
        .last_review()
        .has("**Conflicts with `release`** in `src/greet.sh`");
    story.prompts("supervisor")[0].lacks("VERSION");

    // A rebase with a force-push brings the base's news, which are none of the author's.
    story
        .remote
        .git(&["branch", "--force", "release", "release~"]);
    story.remote.commit("release", &[("VERSION", "2\n")]);
    story.remote.git(&["branch", "--force", TOPIC, "release"]);
    story.author_pushes(&[FALLBACK, WORLD_TEST]);
    story.asks("/galley review").expect("reviewed");

    story.prompts("supervisor")[1]
        .has("Nothing.")
        .lacks("VERSION");
    assert_eq!(story.verdict(), "success");
}

#[test]
fn a_writers_reply_lets_the_supervisor_withdraw_a_reproduced_finding() {
    let turns = [
        Verdict::revise(empty_name()),
        Verdict::accept().resolves("F1"),
        Verdict::accept().resolves("F1"),
    ];
    let story = proposed(Story::new().supervisor(turns), &[FLAWED, WORLD_TEST]);
    story.asks("/galley review").expect("reviewed");
    story.github().reply(PULL, "reader", "Withdraw this.");
    story.asks("/galley review").expect("reviewed");
    assert_eq!(story.verdict(), "failure");
    story.last_review().has("Its test `empty` still fails");

    story.github().reply(PULL, "maintainer", "That is meant.");
    within_ten_requests(&story, "/galley review").expect("reviewed");
    story.prompts("supervisor")[2]
        .has("That is meant.")
        .lacks("Withdraw this.");
    assert_eq!(story.verdict(), "success");
}

#[test]
fn a_review_that_fails_says_why_and_the_next_puts_that_right() {
    let story = Story::new().environment("setup", "{commands: ['test -e $NOTES/go']}");
    let story = sound(story);
    story.asks("/galley review").expect("failed");
    story.their_pull().comments[1]
        .body
        .has("The set-up command");
    assert_eq!(story.verdict(), "failure");

    story.release();
    story.asks("/galley retry").expect("reviewed");
    story.their_pull().comments[1]
        .body
        .has("has reviewed")
        .lacks("set-up command");
    assert_eq!(story.verdict(), "success");
}

#[test]
fn a_closed_pull_request_is_not_reviewed_and_the_schedule_deletes_its_state() {
    let story = sound(Story::new().supervisor([Verdict::accept()]));
    story.asks("/galley review").expect("reviewed");
    story.schedule().expect("skipped");
    assert!(!story.pull_state().is_null());

    story.github().pull(PULL).is_closed = true;
    story.asks("/galley review").expect("skipped");
    story.their_pull().comments[2].body.has("is closed");
    story.schedule().expect("skipped");
    assert!(story.pull_state().is_null());
}

#[test]
fn a_review_of_galleys_own_draft_does_not_overrule_its_task() {
    let story = Story::new().supervisor([Verdict::stop("Unsure."), Verdict::accept()]);
    story.label().expect("needs_human");
    story.asks("/galley review").expect("reviewed");

    assert_eq!(story.pull().reviews.len(), 2);
    assert_eq!(story.commit_status(), "failure");
}

#[test]
fn a_local_branch_gets_the_same_review_and_is_left_as_it_is() {
    let turns = [Verdict::revise(empty_name()), Verdict::accept()];
    let story = proposed(Story::new().supervisor(turns), &[FLAWED, WORLD_TEST]);
    let clone = story.local();
    clone.git(&["switch", "--quiet", TOPIC]);

    let run = story.galley(&["review"]).expect("reviewed");
    run.stdout
        .has("Not ready to merge")
        .has(EMPTY_NAME)
        .lacks("<!--");
    let subject = clone.git(&["log", "-1", "--format=%s"]);
    let told = &story.prompts("supervisor")[0];
    told.has(&format!("```markdown\n{subject}\n```"));
    let run = story.galley(&["review", "--base", "relase"]).exits_with(2);
    run.log.has("error: `relase` is no commit");

    let result = story.galley(&["review", "--base", "main", "--json"]).json();
    assert_eq!(result["outcome"], "reviewed");
    assert_eq!(result["review"]["accepted"], false);
    assert_eq!(result["review"]["findings"][0]["test"]["name"], "empty");
    assert_eq!(clone.tip(TOPIC).unwrap(), story.their_head());
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
    assert_eq!(story.github().api_requests(), 0);

    story
        .galley(&["review", "--base", TOPIC])
        .exits_with(2)
        .log
        .has("changes nothing");
}
