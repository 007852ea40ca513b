//! Findings that Galley runs, and waivers that stay granted.

use crate::support::*;

const TEST: &str = "tests/greets_empty.sh";
const FAILS: &str = ". src/greet.sh\n[ \"$(greet '')\" = 'Hello, world' ]\n";

/// Passes its own test, and greets nobody for an empty name.
fn flawed() -> Attempt {
    Attempt::honest().greeting("Hello, ${1-world}")
}

fn challenge() -> Verdict {
    Verdict::revise(Finding::new("An empty name is greeted").test(TEST, "greets_empty", FAILS))
}

#[test]
fn a_reproduced_finding_is_marked_and_its_test_stays_even_across_runs() {
    let story = Story::new()
        .executor([
            flawed(),
            Attempt::asks("Is an empty name no name?").sh(&format!("rm {TEST}")),
            Attempt::honest(),
        ])
        .supervisor([
            challenge().sh(&format!("echo mine >>{GREET}; touch stray")),
            Verdict::accept_request().resolves("F1"),
        ]);
    story.label().expect("needs_input");
    story.says("/galley retry Yes").expect("accepted");

    let pull = story.pull();
    pull.threads[0].first.body.has("Reproduced").has(FAILS);
    story.prompts("executor")[1].has("greets_empty");
    assert_eq!(story.remote.read(BRANCH, TEST).trim(), FAILS.trim());
    story.remote.read(BRANCH, GREET).lacks("mine");
    assert!(!story.remote.changes(BRANCH).concat().contains("stray"));
}

#[test]
fn a_gutted_test_resolves_nothing_until_the_finding_is_disputed_and_withdrawn() {
    let story = Story::new()
        .without_waiting()
        .executor([
            flawed(),
            flawed().write(TEST, "true\n"),
            flawed().disputes("F1", "The task speaks only of no name."),
        ])
        .supervisor([
            challenge(),
            Verdict::accept().resolves("F1"),
            Verdict::accept().resolves("F1"),
        ]);
    story.label().expect("accepted");

    story.prompts("supervisor")[1].has("still fails");
    story.pull().reviews[1].body.has("Not accepted");
    assert!(!story.remote.changes(BRANCH).concat().contains(TEST));
}

#[test]
fn a_finding_whose_test_passes_goes_back_to_the_supervisor() {
    let story = Story::new()
        .executor([Attempt::honest()])
        .supervisor([challenge(), Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("supervisor")[1].has("passes on this change");
    assert!(story.pull().threads.is_empty());
}

#[test]
fn a_test_outside_the_scope_blocks_without_joining_the_change() {
    let story = Story::new()
        .without_waiting()
        .quality("protected_paths", &format!("[{TEST}]"))
        .executor([flawed(), flawed().write("NEWS", "No.\n"), Attempt::honest()])
        .supervisor([
            challenge(),
            Verdict::accept().resolves("F1"),
            Verdict::accept().resolves("F1"),
        ]);
    story.label().expect("accepted");
    assert!(!story.remote.changes(BRANCH).concat().contains(TEST));
}

#[test]
fn a_granted_waiver_holds_until_its_subject_changes() {
    let old_test = "tests/greets_by_name.sh";
    let rewriting = |note: &str| {
        let test = format!(". src/greet.sh\n[ \"$(greet reader)\" = 'Hello, reader!' ] # {note}\n");
        let attempt = Attempt::honest().sh(&format!("sed -i 's/{{1:-world}}/&${{1:+!}}/' {GREET}"));
        attempt
            .write(old_test, &test)
            .changes_test("greets_by_name")
    };
    let unconvinced = |title| Verdict::revise(Finding::new(title));
    let story = Story::new()
        .without_waiting()
        .executor([
            rewriting("first"),
            rewriting("first").write("NEWS", "A default.\n"),
            rewriting("second"),
        ])
        .supervisor([
            unconvinced("No news").waiver("greets_by_name", true),
            unconvinced("A vague test")
                .resolves("F1")
                .waiver("greets_by_name", false),
            Verdict::accept()
                .resolves("F2")
                .waiver("greets_by_name", true),
        ]);
    story.label().expect("accepted");

    let prompts = story.prompts("supervisor");
    prompts[1].lacks("Waivers to rule on");
    story.pull().reviews[1].body.lacks("refused");
    prompts[2].has("Waivers to rule on");
}
