//! A labelled issue becomes a pull request.

use std::path::Path;

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn a_labelled_issue_becomes_a_ready_pull_request() {
    let attempt = Attempt::honest()
        .decision("An empty name counts as none.")
        .risk("Callers may rely on the bare greeting.");
    let story = Story::new()
        .executor([attempt])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");

    let pull = story.pull();
    assert_eq!(
        [pull.title, pull.head, pull.base],
        ["Greet the world by default", BRANCH, "main"]
    );
    assert!(!pull.is_draft);
    assert_eq!(
        story.remote.changes(BRANCH),
        ["M src/greet.sh", "A tests/greets_the_world.sh"]
    );
    assert_eq!(pull.reviews[0].commit, story.remote.tip(BRANCH).unwrap());
    assert_eq!(
        [story.state_label(), story.commit_status()],
        ["galley:done", "success"]
    );
    assert!(
        story.github().api_requests() <= 18,
        "{:?}",
        story.github().calls
    );
    assert_snapshot!(pull.body, @r#"
    ✅ **Accepted.** The gates passed and the supervisor agreed. Closes #1.

    ### What changed

    `greet` now falls back to "world".

    ### Criteria

    |  | Criterion | Test | On the base | Now |
    | --- | --- | --- | --- | --- |
    | ✅ | **AC1** `greet` with no name prints "Hello, world" | `greets_the_world` | **fails** | passes |

    ### Decisions

    - An empty name counts as none.

    ### Risks

    - Callers may rely on the bare greeting.

    <details><summary>✅ 1 check passed, with 2 tests</summary>

    |  | Check | Result |
    | --- | --- | --- |
    | ✅ | **tests** `sh check.sh` | 2 tests passed |

    </details>

    <details><summary>The supervisor's evidence</summary>

    |  | Subject | Evidence |
    | --- | --- | --- |
    | ✅ | **AC1** | See src/greet.sh:3. |

    </details>

    ---
    Galley · 1 attempt · no usage reported · executor `scripted` · supervisor `scripted`
    "#);
}

#[test]
fn one_comment_follows_the_work_and_ends_with_its_history() {
    let story = Story::new()
        .executor([
            Attempt::breaking(),
            Attempt::honest(),
            Attempt::honest().write("NEWS", "A default.\n"),
        ])
        .supervisor([
            Verdict::revise(Finding::new("No news entry")),
            Verdict::accept().resolves("F1"),
        ]);
    story.label().expect("accepted");

    let history = &story.issue().comments[0].history;
    history[0]
        .has("Attempt 1 of 10: the executor writes")
        .has("⬜ **AC1**");
    history
        .last()
        .unwrap()
        .has("Attempt 3 of 10: the supervisor is reviewing");
    assert_snapshot!(story.steady(&story.status()), @r#"
    <!-- galley:status -->

    ### ✅ Galley is done: #2 is ready for your review

    The gates passed and the supervisor accepted the change.

    To ask for more, comment `/galley retry` and what you want.

    ### Criteria

    - ✅ **AC1** `greet` with no name prints "Hello, world"

    ### Attempts

    |  | Gates | Review |
    | --- | --- | --- |
    | 1 | ❌ checks |  |
    | 2 | ✅ | ❌ 1 finding |
    | 3 | ✅ | ✅ accepted |

    ---
    3 attempts · no usage reported · executor `scripted` · supervisor `scripted` · [log](https://github.example/acme/greeter/actions/runs/1)
    "#);
}

#[test]
fn the_pull_request_is_a_draft_until_everything_else_is_in_place() {
    let story = Story::new().fault(Fault::at(Call::MarkReady).run(|github| {
        assert_eq!(github.statuses.last().unwrap().state, "success");
        let pull = github.pull(2);
        assert!(pull.is_draft && pull.reviews.len() == 1);
        pull.body.has("Accepted");
    }));
    story.label().expect("accepted");
}

#[test]
fn the_step_sets_its_outputs_and_summary() {
    let story = Story::new();
    let run = story.label().expect("accepted");
    let outputs =
        ["issue", "pull_request", "branch", "attempts", "cost_usd"].map(|name| &run.outputs[name]);
    assert_eq!(outputs, ["1", "2", BRANCH, "1", "0.0000"]);
    run.summary.has(&story.status()).has(&story.pull().body);
    assert!(!Path::new(&run.outputs["evidence"]).starts_with(&run.checkout.path));
}

#[test]
fn each_attempt_leaves_its_evidence() {
    let story = Story::new().executor([
        Attempt::breaking().sh("echo Thinking aloud"),
        Attempt::honest(),
    ]);
    let run = story.label().expect("accepted");
    run.evidence("record.json")
        .has("Greet the world by default");
    story.prompts("executor")[1].has(&run.evidence("attempt-2/executor.prompt.md"));
    run.evidence("attempt-1/executor.trace.jsonl")
        .has("Thinking aloud");
    run.evidence("attempt-1/diff.patch")
        .has("+  echo \"Hello, world\"");
    run.evidence("attempt-1/checks/change/tests.log")
        .has("not ok 1 - greets_by_name");
    run.evidence("attempt-2/verdict.json")
        .has("a test shows it");
    run.evidence("attempt-2/usage.json").has("output_tokens");
}

#[test]
fn the_profile_chooses_the_base_the_names_and_the_reviewers() {
    let settings = "{base: next, branch: 'bot/{{ issue }}', title: 'feat: {{ title }}', \
                    commit_message: 'feat: do {{ issue }}', reviewers: [maintainer, acme/core]}";
    let story = Story::new().environment("pr", settings);
    story.remote.commit("next", &[("NEXT", "Only on next.\n")]);
    story.label().expect("accepted");

    let pull = story.pull();
    assert_eq!(
        [pull.title, pull.head, pull.base],
        ["feat: Greet the world by default", "bot/1", "next"]
    );
    assert_eq!(pull.reviewers, ["maintainer", "acme/core"]);
    assert_eq!(
        story.remote.git(&["log", "--format=%s", "next..bot/1"]),
        "feat: do 1"
    );
    assert_eq!(story.remote.read("bot/1", "NEXT"), "Only on next.");
}

#[test]
fn a_reviewer_who_has_left_does_not_undo_accepted_work() {
    let story = Story::new().environment("pr", "{reviewers: [former-maintainer]}");
    story
        .label()
        .expect("accepted")
        .log
        .has("`pr.reviewers` could not be asked");
    assert!(!story.pull().is_draft);
}

#[test]
fn an_agents_words_mention_nobody_close_nothing_and_command_no_runner() {
    let words = "Fixes #7, cc @maintainer\n::error::forged\n<!-- galley:status -->";
    let story = Story::new()
        .executor([Attempt::honest().summary(words)])
        .supervisor([Verdict::stop(words).finding(Finding::new(words).detail(words))]);
    let run = story.label().expect("needs_human");

    let pull = story.pull();
    for text in [
        &pull.body,
        &pull.reviews[0].body,
        &pull.threads[0].first.body,
        &story.status(),
    ] {
        text.has("Fixes")
            .lacks("#7")
            .lacks("@maintainer")
            .lacks("\n<!-- galley:status");
    }
    run.log.lacks("\n::error::forged");
}

#[test]
fn answers_longer_than_github_allows_are_cut_to_fit() {
    let long = "長い説明。".repeat(2000);
    let verdict = (0..60).fold(Verdict::accept().summary(&long), |verdict, number| {
        verdict.finding(
            Finding::new(&format!("Note {number}"))
                .severity("low")
                .detail(&long),
        )
    });
    let story = Story::new()
        .executor([Attempt::honest().summary(&long.repeat(10))])
        .supervisor([verdict]);
    story.label().expect("accepted");
    story.pull().reviews[0]
        .body
        .has("The rest does not fit here");
}
