//! Repositories with no profile, whose set-up and checks come from their own CI.

use std::fs;

use crate::support::*;

const CI: &str = ".github/workflows/ci.yml";
const QUALITY: &str = ".galley/quality.yaml";
/// Its tests pass only with a variable of the job's, and with a tool that an earlier step installs.
const WORKFLOW: &str = "on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    env: {MODE: testing}
    steps:
      - name: Install a tool
        run: mkdir -p ~/.local/bin && cp /bin/true ~/.local/bin/helper
      - run: shellcheck --no-such-option
      - run: sh tests.sh
";
const TESTS: &str = "helper && [ \"$MODE\" = testing ] && sh check.sh\n";

fn with_ci(workflow: &str) -> Story {
    let story = Story::new()
        .file(CI, workflow)
        .file("tests.sh", TESTS)
        .executor([]);
    story.local().git(&["rm", "-rq", ".galley"]);
    commit(&story);
    story
}

fn commit(story: &Story) {
    let author = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
    story
        .local()
        .git(&[&author[..], &["commit", "-qam", "Change"]].concat());
}

fn written(story: &Story, path: &str) -> String {
    fs::read_to_string(story.local().path.join(path)).unwrap()
}

#[test]
fn verify_runs_the_tests_as_ci_does() {
    let story = with_ci(&WORKFLOW.replace("      - run: shellcheck --no-such-option\n", ""));
    fs::write(story.local().path.join("src/greet.sh"), "greet() { :; }\n").unwrap();
    commit(&story);
    let run = story.galley(&["verify", "--base", "HEAD^"]).exits_with(1);
    run.stdout.has("greets_by_name");
}

#[test]
fn init_does_not_require_a_linter_that_fails_outside_ci() {
    let story = with_ci(WORKFLOW);
    let run = story.galley(&["init"]).exits_with(0);
    run.stdout
        .has("follow the job `test`")
        .has("1 test passed")
        .has("! check shellcheck");
    written(&story, QUALITY)
        .has("MODE: testing")
        .has("required: false");
}

#[test]
fn init_turns_to_the_manifests_when_cis_set_up_fails_here() {
    let story = with_ci(&WORKFLOW.replace("/bin/true", "/only/on/a/runner"));
    fs::write(
        story.local().path.join("Makefile"),
        "test:\n\tsh check.sh\n",
    )
    .unwrap();
    story.local().git(&["add", "Makefile"]);
    commit(&story);
    let run = story.galley(&["init"]).exits_with(0);
    run.stdout
        .has("follow Makefile")
        .has("Galley tried the job `test`");
    written(&story, QUALITY).has("make test");
}

#[test]
fn a_profile_that_would_not_reach_a_run_is_pointed_out() {
    let story = with_ci(WORKFLOW);
    story.galley(&["init", "--no-checks"]).stdout.lacks("! git");
    story
        .galley(&["doctor", "--offline"])
        .stdout
        .has("! git: not committed: .galley/quality.yaml");
    fs::write(story.local().path.join(".gitignore"), ".galley\n").unwrap();
    for command in [["init", "--no-checks"], ["doctor", "--offline"]] {
        story
            .galley(&command)
            .stdout
            .has("`git add --force .galley/quality.yaml");
    }
}
