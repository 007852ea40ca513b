//! Other people's commits: on Galley's branch, and on its base.

use crate::support::*;

const HONEST_CHANGES: [&str; 2] = ["M src/greet.sh", "A tests/greets_the_world.sh"];
const WORKFLOW: &str = ".github/workflows/ci.yml";

fn paused_before_any_commit() -> Story {
    let story = Story::new().executor([Attempt::honest().hangs(), Attempt::finishing()]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    story
}

#[test]
fn a_writers_commit_and_a_moved_base_are_judged_again_without_the_executor() {
    for story in [Story::new(), Story::new().full_clone()] {
        let story = story
            .executor([Attempt::honest()])
            .supervisor([Verdict::accept(), Verdict::accept()]);
        story.label().expect("accepted");
        story
            .remote
            .commit(BRANCH, &[(".github/CODEOWNERS", "* @maintainer\n")]);
        let theirs = story.remote.tip(BRANCH).unwrap();
        (0..8).for_each(|number| {
            story
                .remote
                .commit("main", &[("LATER", &number.to_string())])
        });
        story.says("/galley retry").expect("accepted");

        assert!(story.remote.descends(BRANCH, &theirs) && story.remote.descends(BRANCH, "main"));
        assert_eq!(
            story.remote.changes(BRANCH)[..],
            [&["A .github/CODEOWNERS"][..], &HONEST_CHANGES].concat()
        );
        assert_eq!(story.commit_status(), "success");
    }
}

#[test]
fn a_commit_that_is_pushed_during_the_review_is_gated_before_acceptance() {
    let breaks = Fault::at(Call::OpenPull).run(|github| {
        github
            .repository
            .commit(BRANCH, &[(GREET, "greet() { :; }\n")])
    });
    let story = Story::new()
        .fault(breaks)
        .executor([Attempt::honest(), Attempt::blocked("Theirs is broken.")]);
    story.label().expect("needs_human");
    story.prompts("executor")[1].has("greets_by_name");
    assert!(story.pull().is_draft);
    assert_eq!(story.github().count(Call::MarkReady), 0);
}

#[test]
fn a_commit_that_is_pushed_during_an_attempt_is_merged_with_it() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news().hangs()])
        .always(
            Attempt::idle(),
            Verdict::revise(Finding::new("No news"))
                .unless("[ -e NEWS ]", Verdict::accept().resolves("F1")),
        );
    let running = story.start_busy();
    story.remote.commit(BRANCH, &[("THEIRS", "Kept\n")]);
    story.release();
    running.finish().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH)[..2], ["A NEWS", "A THEIRS"]);
    story.prompts("supervisor").last().unwrap().has("THEIRS");
}

#[test]
fn what_a_force_push_took_off_the_branch_stays_off() {
    for writes_anew in [false, true] {
        let story = Story::new()
            .executor([Attempt::honest(), Attempt::with_news()])
            .supervisor([
                Verdict::revise(Finding::new("No news")),
                Verdict::accept().resolves("F1"),
                Verdict::accept(),
            ]);
        story.label().expect("accepted");
        let mut tip = format!("{BRANCH}~");
        if writes_anew {
            let who = [
                "-c",
                "user.name=maintainer",
                "-c",
                "user.email=maintainer@example.com",
            ];
            let squash = [
                "commit-tree",
                "-p",
                "main",
                "-m",
                "Squashed",
                &format!("{tip}^{{tree}}"),
            ];
            tip = story.remote.git(&[&who[..], &squash].concat());
        }
        story.remote.git(&["branch", "--force", BRANCH, &tip]);
        story.says("/galley retry").expect("accepted");
        assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
        assert_eq!(story.commit_status(), "success");
    }
}

#[test]
fn conflicts_with_the_base_go_to_the_executor_and_markers_are_never_pushed() {
    let story = Story::new().executor([
        Attempt::honest(),
        Attempt::finishing().sh("cp src/greet.sh $NOTES/conflicted"),
        Attempt::honest(),
    ]);
    story.label().expect("accepted");
    let theirs = story
        .remote
        .read("main", GREET)
        .replace("\"Hello, $1\"", "\"Hello, $1\" # as ever");
    story.remote.commit("main", &[(GREET, &theirs)]);
    story.says("/galley retry").expect("accepted");

    story.prompts("executor")[1]
        .has("Resolve the conflict markers")
        .has(GREET);
    story
        .note("conflicted")
        .unwrap()
        .has("<<<<<<<")
        .has("as ever");
    story.prompts("executor")[2].has("has conflict markers");
    assert!(story.remote.descends(BRANCH, "main"));
    story
        .remote
        .git(&["log", "--patch", "-m", BRANCH])
        .lacks("<<<<<<<");
}

#[test]
fn a_moved_base_is_merged_into_work_that_has_no_commit_yet() {
    let story = paused_before_any_commit();
    story
        .remote
        .commit("main", &[("LATER", "The base moved on.\n")]);
    story.says("/galley retry").expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert!(story.remote.descends(BRANCH, "main"));
}

#[test]
fn a_branch_that_a_writer_began_is_merged_into_work_that_has_no_commit_yet() {
    let story = paused_before_any_commit();
    story.remote.commit(BRANCH, &[("THEIRS", "Kept\n")]);
    story.schedule().expect("accepted");
    assert_eq!(story.remote.read(BRANCH, "THEIRS"), "Kept");
}

#[test]
fn workflows_in_the_repository_get_no_push_refused() {
    let story = Story::new().file(WORKFLOW, "on: push\n").executor([
        Attempt::honest().write(WORKFLOW, "on: issues\n"),
        Attempt::honest().write(WORKFLOW, "on: push\n"),
        Attempt::with_news(),
    ]);
    let story = story.supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");
    story
        .remote
        .commit(BRANCH, &[(".github/workflows/theirs.yml", "on: push\n")]);
    story
        .remote
        .commit("main", &[(WORKFLOW, "on: pull_request\n")]);
    story.says("/galley retry Add news").expect("accepted");
    assert_eq!(story.remote.read(BRANCH, WORKFLOW), "on: pull_request");
}

#[test]
fn a_branch_that_is_in_the_way_is_named() {
    let story = Story::new();
    story.remote.commit("galley", &[("MINE", "")]);
    story.label().expect("failed");
    story.status().has("'refs/heads/galley' exists");
}

#[test]
fn a_local_branch_that_is_in_the_way_is_named_before_any_agent_starts() {
    let story = Story::new().executor([]);
    story.local().git(&["branch", "galley"]);
    let run = story.galley(&["run", "../task.md"]).expect("failed");
    run.log.has("Your branch `galley` leaves no room");
}
