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
fn a_check_with_paths_finds_what_it_built_of_the_base_and_never_what_it_built_of_a_change() {
    let builds = "mkdir -p $HOME/.m2; ls $HOME/.m2 | wc -l >>$NOTES/found; mktemp $HOME/.m2/XXXXXX";
    let lint = format!("{{id: lint, paths: [src], preferred_commands: ['{builds}']}}");
    let story = Story::new()
        .checks(&[&lint, TESTS_CHECK])
        .executor([Attempt::breaking(), Attempt::honest()]);
    story.label().expect("accepted");
    let found = story.note("found").unwrap();
    assert_eq!(Vec::from_iter(found.split_whitespace()), ["0", "1", "1"]);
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

/// The default project, whose check notes each full run on the base, and can run some of its tests.
fn counting_base_runs() -> Story {
    let command = "[ -e tests/greets_the_world.sh ] || grep -q world src/greet.sh || echo ran >>$NOTES/base; sh check.sh";
    let check = format!(
        "{{id: tests, preferred_commands: [{command:?}], select: 'sh check.sh # {{tests}}', report: {{format: tap}}}}"
    );
    Story::new().checks(&[&check])
}

#[test]
fn a_retry_does_not_run_the_base_again_and_still_knows_what_fails_there() {
    let story = counting_base_runs()
        .file("tests/long_broken.sh", "false\n")
        .executor([Attempt::asks("Whom?"), Attempt::honest()])
        .supervisor([Verdict::accept_request()]);
    story.label().expect("needs_input");
    let runs = story.note("base").unwrap();

    story.says("/galley retry The world.").expect("accepted");

    assert_eq!(story.note("base").unwrap(), runs);
    story.prompts("executor")[1].has("long_broken");
    story.pull().body.has("long_broken");
}

#[test]
fn a_kept_run_of_the_base_neither_excuses_a_test_nor_has_one_blamed() {
    let story = counting_base_runs()
        .file(
            "tests/was_broken.sh",
            "[ -e $NOTES/later ] && [ ! -e NEWS ]\n",
        )
        .file("tests/was_sound.sh", "[ ! -e $NOTES/later ]\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::asks("Whom?"), Attempt::with_news()]);
    story.label().expect("needs_input");
    std::fs::write(story.folder().join("notes/later"), "").unwrap();

    story.says("/galley retry The world.").expect("needs_human");

    story
        .pull()
        .body
        .has("Failing: `was_broken`")
        .has("Neither the change nor the base passes 1 test of the check `tests` (`was_sound`)");
}

#[test]
fn the_planner_reads_a_copy_of_the_base_while_its_tests_run_and_cannot_have_one_excused() {
    // This check ends only once the planner is at work, which makes it fail.
    let slow = "echo ok 1 - loads; echo spoilt >src/greet.sh; touch $NOTES/testing; until [ -e $NOTES/planned ]; do sleep 0.05; done; \
        git checkout src; rm $NOTES/disturbed 2>/dev/null && echo not ok 2 - calm || echo ok 2 - calm; echo 1..2";
    let slow = format!("{{id: slow, preferred_commands: [{slow:?}], report: {{format: tap}}}}");
    let planning = "until [ -e $NOTES/testing ]; do sleep 0.05; done; cp src/greet.sh $NOTES/read; \
        git log -1 --format=%H >$NOTES/head; touch $NOTES/disturbed $NOTES/planned";
    let story = Story::new()
        .task("Greet the world.")
        .checks(&[&slow, TESTS_CHECK])
        .planner([Plan::ready("Greet the world", "It greets the world").sh(planning)])
        .executor([Attempt::honest()]);
    story.label().expect("accepted");
    story.note("read").unwrap().has("Hello").lacks("spoilt");
    assert_eq!(
        story.note("head").unwrap().trim(),
        story.remote.tip("main").unwrap()
    );
    story.prompts("executor")[0].lacks("Failing already");
}

#[test]
#[ignore = "needs root, to see that the linter makes no socket"]
fn a_linter_runs_beside_the_tests_and_is_not_blamed_for_what_it_sees_of_them() {
    // The first time on the change, each of the two waits for the other.
    let unless_first = "! grep -q world src/greet.sh || [ -s $NOTES/met ] ||";
    let lint = format!(
        "{unless_first} {{ until [ -e litter ]; do sleep 0.02; done; echo seen >litter; exit 1; }}"
    );
    let lint = format!("{{id: lint, preferred_commands: [{lint:?}]}}");
    let litters = format!(
        "touch litter $NOTES/met\n{unless_first} {{ until [ -s litter ]; do sleep 0.02; done; echo yes >$NOTES/met; }}\n"
    );
    let story = Story::new()
        .checks(&[&lint, TESTS_CHECK])
        .file("tests/litters.sh", &litters)
        .executor([Attempt::honest()]);
    let run = story.label().expect("accepted");
    run.log
        .has("running lint on the change, beside the tests")
        .has("running lint on the change\n");
    story.pull().body.lacks("flak");
}
