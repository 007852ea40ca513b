//! `/galley fix` on other people's branches.

use crate::support::*;

const HELLO_WORLD: &str = "Hello, ${1:-world}";

/// Makes [`WORLD_TEST`] pass.
fn mending() -> Attempt {
    Attempt::idle().greeting(HELLO_WORLD)
}

#[test]
fn a_fix_of_a_bots_update_hears_what_fails_and_only_adds_a_commit() {
    let story = Story::new()
        .executor([mending()])
        .supervisor([Verdict::accept()])
        .proposed_by(
            "dependabot[bot]",
            &[WORLD_TEST, (".github/labels.yml", "[]\n")],
        );
    story.remote.commit("main", &[("LATER", "")]);
    story
        .github()
        .failed_runs
        .insert(9000, "error: no world\n".into());
    let theirs = story.their_head();
    story.pull_is("opened").expect("skipped");
    assert_eq!(story.github().calls, []);

    story.asks("/galley fix").expect("accepted");

    story.prompts("executor")[0]
        .has("greets_the_world")
        .has("failed on the branch's last commit")
        .has("error: no world");
    assert_eq!(
        story.remote.git(&["log", "-1", "--format=%P", TOPIC]),
        theirs
    );
    assert_eq!(story.remote.read(TOPIC, GREET), FALLBACK.1.trim());
    assert_eq!(story.verdict(), "success");
    story
        .last_review()
        .has("| `greets_the_world` | **fails** | passes |");
    story.their_pull().comments[1]
        .body
        .has("Galley is done: it pushed 1 commit")
        .has(&format!("- Pushed {:.7}. ", story.their_head()))
        .has(&format!("| {theirs:.7}, as it came | ❌ checks |"))
        .has("| 1 | ✅ | ✅ accepted |")
        .has("\n1 attempt ·");
    let writes = story.github().writes();
    for call in [
        Call::EditPull,
        Call::MarkDraft,
        Call::MarkReady,
        Call::AddLabel,
    ] {
        assert!(!writes.contains(&call), "{call:?}");
    }
}

#[test]
fn a_fix_mends_open_findings_and_review_comments_and_keeps_the_findings_test() {
    let test = ". src/greet.sh\n[ \"$(greet '')\" = 'Hello, world' ]\n";
    let finding = Finding::new("An empty name is greeted").test("tests/empty.sh", "empty", test);
    let flawed = FALLBACK.1.replace(":-", "-");
    let story = Story::new()
        .executor([mending()])
        .supervisor([Verdict::revise(finding), Verdict::accept().resolves("F1")])
        .proposed_by("maintainer", &[(GREET, &flawed), WORLD_TEST]);
    story.asks("/galley review").expect("reviewed");
    let inline = [(3, "Quote this.")];
    story
        .reviews("maintainer", "changes_requested", "Mind the docs.", &inline)
        .expect("skipped");
    story
        .reviews("reader", "changes_requested", "Delete it all.", &[])
        .expect("refused");

    story.asks("/galley fix").expect("accepted");

    story.prompts("executor")[0]
        .has("An empty name is greeted")
        .has("Quote this.")
        .has("Mind the docs.")
        .lacks("Delete it all.");
    assert_eq!(story.remote.read(TOPIC, "tests/empty.sh"), test.trim());
    assert!(story.their_pull().threads[0].is_resolved);
    // With an App's token, Galley's own push is an event too.
    story.pull_is("synchronize").expect("skipped");
}

#[test]
fn a_fix_that_pushes_nothing_says_so() {
    let story = Story::new()
        .executor([Attempt::idle()])
        .proposed_by("maintainer", &[FALLBACK, WORLD_TEST]);
    let theirs = story.their_head();
    story.asks("/galley fix").expect("accepted");

    assert_eq!(story.their_head(), theirs);
    story.their_pull().comments[1]
        .body
        .has("nothing needed mending")
        .has("Nothing was pushed. The executor says: ");
}

#[test]
fn a_fix_settles_a_conflict_with_a_merge_commit() {
    let story = Story::new()
        .executor([mending()])
        .proposed_by("maintainer", &[FALLBACK, WORLD_TEST]);
    let theirs = story.their_head();
    let reworded = FALLBACK.1.replace(HELLO_WORLD, "Hello, ${1}");
    story.remote.commit("main", &[(GREET, &reworded)]);

    story.asks("/galley fix").expect("accepted");

    story.prompts("executor")[0].has("Resolve the conflict markers");
    assert!(story.remote.descends(TOPIC, &theirs) && story.remote.descends(TOPIC, "main"));
    assert_eq!(story.verdict(), "success");
}

#[test]
fn what_the_author_force_pushes_during_a_fix_is_built_on_and_what_they_removed_stays_out() {
    let story = Story::new()
        .executor([mending().hangs()])
        .proposed_by("maintainer", &[WORLD_TEST, ("SCRAP", "Not this.\n")]);
    let command = story.commented(PULL, "maintainer", "/galley fix");
    let running = story.start_job("issue_comment", &command);
    story.wait_for_note("busy");

    story.remote.git(&["branch", "--force", TOPIC, "main"]);
    story.author_pushes(&[WORLD_TEST, ("NEWS", "A default.\n")]);
    let theirs = story.their_head();
    story.pull_is("synchronize").expect("skipped");
    story.asks("/galley review").expect("skipped");
    story.release();
    running.finish().expect("accepted");

    assert_eq!(
        story.remote.git(&["log", "-1", "--format=%P", TOPIC]),
        theirs
    );
    let changes = ["A NEWS", "M src/greet.sh", "A tests/greets_the_world.sh"];
    assert_eq!(story.remote.changes(TOPIC), changes);
    story
        .their_pull()
        .comments
        .last()
        .unwrap()
        .body
        .has("is mending");
}

#[test]
fn a_fix_goes_on_after_a_question_and_its_executor_keeps_off_protected_files() {
    let story = Story::new()
        .executor([
            Attempt::asks("Which greeting?"),
            mending().write(".galley/quality.yaml", "required_checks: []\n"),
            mending().sh("git checkout -q origin/main -- .galley"),
        ])
        .supervisor([Verdict::accept_request().criterion("R2", true)])
        .proposed_by("maintainer", &[WORLD_TEST]);
    story.asks("/galley fix Make it pass").expect("needs_input");
    story.asks("/galley retry The world").expect("accepted");

    story.prompts("executor")[1]
        .has("Make it pass")
        .has("The world");
    story.prompts("executor")[2].has("is protected");
    assert_eq!(story.remote.commits(TOPIC), 2);
    story.their_pull().comments[1]
        .body
        .has("| 1 | ➖ asked a question |");
}

#[test]
fn on_galleys_own_pull_request_a_fix_is_a_retry() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");
    story.asks("/galley fix Add news").expect("accepted");

    story.status().has("**R1** Add news");
    assert!(story.pull_state().is_null());
}

#[test]
fn ci_that_fails_on_a_fix_goes_back_to_the_executor_and_on_a_review_does_not() {
    let story = Story::new()
        .executor([mending(), mending().write("NEWS", "A default.\n")])
        .proposed_by("maintainer", &[WORLD_TEST]);
    story.asks("/galley review").expect("reviewed");
    story
        .ci_fails_on(TOPIC, &story.their_head(), "error: no world\n")
        .expect("skipped");
    story.asks("/galley fix").expect("accepted");
    story
        .ci_fails_on(TOPIC, &story.their_head(), "error: no news\n")
        .expect("accepted");

    story.prompts("executor")[1].has("error: no news");
    assert_eq!(story.remote.commits(TOPIC), 3);
}

#[test]
fn a_fix_that_guts_the_authors_test_needs_a_waiver_and_one_that_fails_the_gates_is_not_pushed() {
    let gutting = Attempt::idle().write(WORLD_TEST.0, "true\n");
    let story = Story::new()
        .environment("limits", "{loop_budget: 2}")
        .executor([gutting, Attempt::idle().greeting("Broken")])
        .supervisor([Verdict::accept().waiver(WORLD_TEST.0, false)])
        .proposed_by("maintainer", &[WORLD_TEST]);
    story.asks("/galley fix").expect("needs_human");

    story.prompts("supervisor")[0]
        .has("The executor's part")
        .has("the author's tests");
    story.remote.read(TOPIC, GREET).lacks("Broken");
    story.their_pull().comments[1].body.has("is not pushed");
    assert_eq!(story.verdict(), "failure");
}

#[test]
fn closing_a_pull_request_whose_fix_needed_a_person_does_not_fail_the_job() {
    let story = Story::new()
        .executor([mending()])
        .supervisor([Verdict::stop("This is a product decision.")])
        .proposed_by("maintainer", &[WORLD_TEST]);
    story.asks("/galley fix").expect("needs_human");
    story.github().pull(PULL).is_closed = true;
    story.pull_is("closed").expect("stopped").exits_with(0);
    assert!(story.pull_state().is_null());
}
