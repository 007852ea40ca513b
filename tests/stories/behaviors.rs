//! The `behaviors` gate: the quality profile's assertions on the executor's calls.

use serde_json::json;

use crate::support::*;

const CHECK_AFTER_EDIT: &str = "[{after: {edit: src}, called: {run: check.sh, succeeded: true}, why: Guesses waste attempts.}]";

/// A `command` agent reports its calls as lines of the trace.
fn reporting(attempt: Attempt, command: &str) -> Attempt {
    let call = json!({"event": "call", "tool": "shell", "input": command, "output": "", "succeeded": true});
    attempt.sh(&format!("{command} >/dev/null; echo '{call}'"))
}

/// An attempt that changes nothing, and names the test of the one before.
fn idle() -> Attempt {
    Attempt::idle().proves("AC1", &["greets_the_world"])
}

#[test]
fn a_broken_rule_goes_back_unreviewed_and_stays_owed_until_a_later_attempt_meets_it() {
    let story = Story::new()
        .quality("behaviors", CHECK_AFTER_EDIT)
        .executor([Attempt::honest(), idle(), reporting(idle(), "sh check.sh")])
        .supervisor([Verdict::accept()]);
    story.galley(&["run", "../task.md"]).expect("accepted");
    let prompts = story.prompts("executor");
    prompts[0]
        .has("After the last call that edits `src`, there is a call that runs `check.sh`")
        .has("Guesses waste");
    prompts[1]
        .has("behaviors: This rule is not met")
        .has("(changed src/greet.sh, tests/greets_the_world.sh)");
    prompts[2].has("behaviors: This rule is not met");
}

#[test]
fn a_debt_outlives_the_run_that_made_it() {
    let story = Story::new()
        .quality("behaviors", CHECK_AFTER_EDIT)
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest(), idle(), reporting(idle(), "sh check.sh")]);
    story.galley(&["run", "../task.md"]).expect("needs_human");
    story
        .galley(&["retry", "greet"])
        .expect("needs_human")
        .log
        .has("behaviors");
    story.galley(&["retry", "greet"]).expect("accepted");
}

#[test]
fn an_offence_fails_only_its_own_attempt_and_a_file_fails_until_it_is_mended() {
    let story = Story::new()
        .quality(
            "behaviors",
            "[{never: git log}, {file: src/greet.sh, lacks: TODO}]",
        )
        .executor([
            reporting(Attempt::honest(), "git log").sh("echo '# TODO' >>src/greet.sh"),
            Attempt::honest(),
        ]);
    story.galley(&["run", "../task.md"]).expect("accepted");
    story.prompts("executor")[1]
        .has("1. $ git log")
        .has("`TODO` is in it");
}

#[test]
fn a_judge_is_refused_in_the_gate() {
    let run = Story::new()
        .quality("behaviors", "[{judge: It is kind.}]")
        .galley(&["run", "../task.md"]);
    run.exits_with(2)
        .log
        .has("quality.yaml:1: a gate asks no model")
        .has("review_dimensions");
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_edit_through_the_shell_counts_in_both_programs() {
    for cli in ["claude", "codex"] {
        let check = Step::Shell("sh check.sh".into());
        let honest = Attempt::honest().after_a_pause().steps();
        let steps = [
            vec![check.clone()],
            honest.clone(),
            vec![check, honest[1].clone()],
        ]
        .concat();
        let model = Model::new().plays("executor", steps);
        let story = Story::new()
            .with_program(&model, cli)
            .quality("behaviors", CHECK_AFTER_EDIT);
        story.galley(&["run", "../task.md"]).expect("accepted");
        model.asked("executor")[3]
            .last_message()
            .has("This rule is not met")
            .has("changed src/greet.sh");
    }
}
