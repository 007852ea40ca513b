//! Set-up and builds: every check sees what its own tree would build, and nothing is built more often than needed.

use crate::support::*;

/// A story whose set-up runs these commands.
fn with_set_up(commands: &[&str]) -> Story {
    Story::new().environment("setup", &format!("{{commands: {commands:?}}}"))
}

#[test]
fn failed_set_up_ends_the_run_before_any_agent() {
    let story = with_set_up(&["echo registry is down; exit 7"]).executor([]);
    story.label().expect("failed");
    story
        .status()
        .has("failed on the base")
        .has("```\nregistry is down\n```")
        .has("`setup`");
    story.expect_nothing_pushed();
}

#[test]
fn set_up_runs_once_and_what_it_installs_serves_agents_and_checks() {
    let story = with_set_up(&["echo ran >>$NOTES/set-up; mkdir deps; touch deps/lib $HOME/cache"])
        .file("tests/installed.sh", "ls deps/lib $HOME/cache\n")
        .executor([
            Attempt::breaking().sh("rm deps/lib $HOME/cache"),
            Attempt::honest().sh("ls deps/lib $HOME/cache"),
        ]);
    story.label().expect("accepted");
    story.pull().body.lacks("Already failing");
    assert_eq!(story.note("set-up").unwrap(), "ran\n");
}

#[test]
fn asking_git_whether_the_checkout_is_clean_makes_no_file_an_input() {
    let story = with_set_up(&["git describe --always --dirty >>$NOTES/set-up"])
        .task("## Acceptance criteria\n- It is polite (evidence: review)")
        .file("NEWS", "Nothing.\n")
        .executor([Attempt::idle().write("NEWS", "Please.\n")]);
    story.label().expect("accepted");
    assert_eq!(story.note("set-up").unwrap().lines().count(), 1);
}

#[test]
fn only_the_commands_from_the_one_that_read_a_changed_file_run_again() {
    // Neither would work on top of its own result.
    let install = "echo install >>$NOTES/set-up; mkdir deps";
    let build = "echo build >>$NOTES/set-up; mkdir deps/out && cp -r schema/. deps/out";
    let story = with_set_up(&[install, build])
        .file("schema/word", "true\n")
        .file("tests/generated.sh", "sh deps/out/word\n")
        .executor([
            Attempt::honest().write("schema/word", "(broken\n"),
            Attempt::honest().sh("rm schema/word; echo true >schema/other"),
            Attempt::honest().write("schema/word", "true\n"),
        ]);
    story.label().expect("accepted");
    let prompts = story.prompts("executor");
    prompts[1].has("FAILED generated");
    prompts[2].has("FAILED generated");
    let log = story.note("set-up").unwrap();
    assert_eq!(log.matches("install").count(), 1, "{log}");
}

#[test]
fn a_build_that_an_earlier_step_made_is_not_taken_for_the_changes() {
    let build = "mkdir -p deps; [ deps/word -nt schema/word ] || cp schema/word deps/word";
    let story = with_set_up(&[build])
        .file("schema/word", "true\n")
        .file("tests/generated.sh", "sh deps/word\n")
        .earlier_step("touch -t 200101010000 schema/word; mkdir deps; echo true >deps/word; touch -t 200201010000 deps/word")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest().write("schema/word", "false\n")]);
    story.label().expect("needs_human");
    story.pull().body.has("Failing: `generated`");
}

#[test]
fn a_new_dependency_is_installed_once_is_there_in_the_next_attempt_and_is_pointed_out() {
    let install = "echo ran >>$NOTES/set-up; ! grep typo requirements.txt && mkdir -p deps && cp requirements.txt deps/";
    let story = with_set_up(&[install])
        .file("requirements.txt", "old\n")
        .executor([
            Attempt::honest().write("requirements.txt", "typo\n"),
            Attempt::breaking()
                .write("requirements.txt", "old\nleft-pad\n")
                .sh("echo forged >deps/requirements.txt"),
            Attempt::honest().sh("cp deps/requirements.txt $NOTES/installed"),
        ]);
    story.label().expect("accepted");
    story.prompts("executor")[1]
        .has("set-up failed")
        .has("typo");
    assert_eq!(story.note("installed").unwrap(), "old\nleft-pad\n");
    assert_eq!(story.note("set-up").unwrap(), "ran\n".repeat(3));
    let body = story.pull().body;
    body.has("**New dependency** in `requirements.txt`: `left-pad`");
}

#[test]
fn what_set_up_does_to_a_tracked_file_reaches_the_checks_and_not_the_commit() {
    let stamp = "sed s/unknown/1.0/ about >new && mv new about; echo 1.0 >version";
    let story = with_set_up(&[stamp])
        .file("about", "unknown\n.\n.\n.\n")
        .file("version", "")
        .file("tests/stamped.sh", "grep 1.0 about && grep 1.0 version\n")
        .executor([Attempt::honest().sh("sh tests/stamped.sh; echo more >>about; git add --all")]);
    story.label().expect("accepted");
    story.pull().body.lacks("stamped").lacks("version");
    assert_eq!(story.remote.read(BRANCH, "version").trim(), "");
    let about = story.remote.read(BRANCH, "about");
    assert_eq!(about.trim(), "unknown\n.\n.\n.\nmore");
}

#[test]
fn a_check_runs_before_the_tests_on_every_tree_if_it_builds_and_not_if_it_only_reads() {
    let build = "{id: lint-types, preferred_commands: ['cp src/greet.sh $HOME/built.sh']}";
    let lint = "{id: build, preferred_commands: ['echo ran >>$NOTES/lint']}";
    let story = Story::new()
        .checks(&[build, lint, TESTS_CHECK])
        .file("tests/built.sh", ". $HOME/built.sh\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest()
            .write("tests/hollow.sh", ". $HOME/built.sh\n")
            .proves("AC1", &["hollow"])]);
    story.label().expect("needs_human");
    story.status().has("`hollow` passes without the change");
    assert_eq!(story.note("lint").unwrap(), "ran\nran\n");
}

#[test]
fn a_base_on_which_no_test_loads_costs_no_agent_unless_a_writer_insists() {
    let story = Story::new()
        .task("Make the tests run again.")
        .file("broken", "")
        .checks(&["{id: tests, preferred_commands: ['! ls broken && sh check.sh >out.tap'], report: {format: tap, path: out.tap}}"])
        .planner([Plan::ready("Mend the tests", "It greets the world")])
        .executor([Attempt::honest().sh("rm broken").excuses("AC1", "No test runs on the base.")])
        .supervisor([Verdict::stop("Enough")]);
    story.label().expect("failed");
    story
        .status()
        .has("No test can load on the base")
        .has("```\nbroken\n```");
    assert!(story.prompts("planner").is_empty());

    story.says("/galley retry").expect("needs_human");
    story.prompts("executor")[0].has("It fails already as a whole");
    story.pull().body.has("**Blind spot.**");
}

#[test]
fn a_plain_retry_goes_on_with_a_local_task_that_failed_before_its_first_attempt() {
    let story = Story::new().environment("setup", "{commands: ['ls $NOTES/mended']}");
    story.galley(&["run", "../task.md"]).expect("failed");

    std::fs::write(story.folder().join("notes/mended"), "").unwrap();

    story.galley(&["retry"]).expect("accepted");
}
