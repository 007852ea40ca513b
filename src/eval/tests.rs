use std::fs;
use std::path::Path;

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser};
use serde_json::json;
use tempfile::TempDir;

use super::recording::{Player, Recording};
use super::replay::PromptDigests;
use super::results::Status;
use super::*;
use crate::contract::{AgentChoice, Cli};
use crate::task::Outcome;
use crate::trace::{Observed, Usage};

const CASE: &str = "\
fixture: fixtures/one
task: |
  ## Acceptance criteria
  - It works.
assert:
  - {answer: summary, is: good}
";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        &[
            (".galley/.keep", ""),
            ("fixtures/one/a.yaml", "a"),
            ("case.yaml", CASE),
        ],
    );
    write(&folder, files);
    folder
}

fn write(folder: &TempDir, files: &[(&str, &str)]) {
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn model(name: &str) -> AgentChoice {
    AgentChoice {
        cli: Some(Cli::Claude),
        model: Some(name.into()),
        effort: None,
    }
}

/// Trials whose answers have these summaries.
fn batch(suite: &Suite, summaries: &[&str]) -> Batch {
    let case = &suite.cases[0];
    let mut recording = Recording::new(
        case,
        Player::Agent(model("a")),
        PromptDigests::new(&suite.standards).of(case),
    );
    for summary in summaries {
        recording.trials.push(Observed {
            answer: json!({"summary": summary}),
            ..Observed::default()
        });
    }
    Batch {
        recording,
        errors: Vec::new(),
    }
}

fn run_of(suite: &Suite, passes: usize, trials: usize) -> Run {
    let summaries = [vec!["good"; passes], vec!["bad"; trials - passes]].concat();
    let result = CaseResult::of(&suite.cases[0], &batch(suite, &summaries), 3);
    Run::new(Mode::Live, Usage::default(), vec![result])
}

fn load(folder: &TempDir) -> Suite {
    Suite::load(folder.path()).unwrap()
}

#[test]
fn the_shipped_suite_passes_and_each_of_its_cases_has_bad_turns() {
    let suite = Suite::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("evals")).unwrap();
    let run = Run::new(
        Mode::Replay,
        Usage::default(),
        replay(&suite, &AgentChoice::default(), 3),
    );
    let fix = "After a change to a prompt or a case: cargo run -- eval --scripted --record";
    assert_eq!(
        run.outcome(),
        Outcome::Accepted,
        "{}\n{fix}",
        render::terminal(&run)
    );
    assert!(suite.cases.len() >= 30);
    for role in CaseRole::ALL {
        assert!(suite.cases.iter().any(|case| case.scene.role == role));
    }
    for case in &suite.cases {
        assert!(!case.counterexamples.is_empty(), "{}", case.name);
    }
}

#[test]
fn a_script_replaces_a_models_recording_only_once_that_is_stale() {
    let folder = folder(&[]);
    let record_script = || {
        let suite = load(&folder);
        let case = &suite.cases[0];
        let mut script = batch(&suite, &["good"]).recording;
        script.player = Player::Scripted;
        script.save(case).unwrap();
        Recording::load(case).unwrap().player
    };
    let suite = load(&folder);
    let played = batch(&suite, &["good"]).recording;
    played.save(&suite.cases[0]).unwrap();
    assert_eq!(record_script(), played.player);
    write(&folder, &[(".galley/prompts/executor.md", "Be good.")]);
    assert_eq!(record_script(), Player::Scripted);
}

/// The result of replaying a passing recording once `files` are written.
fn replayed(files: &[(&str, &str)], choice: &AgentChoice) -> String {
    let folder = folder(&[]);
    let suite = load(&folder);
    batch(&suite, &["good"])
        .recording
        .save(&suite.cases[0])
        .unwrap();
    write(&folder, files);
    let result = replay(&load(&folder), choice, 3).remove(0);
    let text = format!("{:?} {}", result.status, result.notes.concat());
    text.replace(folder.path().to_str().unwrap(), "")
        .trim()
        .to_owned()
}

#[test]
fn an_agents_recording_names_its_case_as_format_1_does() {
    let suite = load(&folder(&[]));
    let case = &suite.cases[0];
    assert_eq!(
        case.scene_digest(),
        digest::digest(&json!([case.scene, null]))
    );
}

#[test]
fn a_recording_of_anything_else_is_stale() {
    let any = &AgentChoice::default();
    let results = [
        replayed(
            &[(
                "case.yaml",
                &format!(
                    "\u{feff}# New.\r\nabout: It\r\n{}",
                    CASE.replace('\n', "\r\n")
                ),
            )],
            &model("a"),
        ),
        replayed(&[(".galley/prompts/supervisor.md", "Another role's.")], any),
        replayed(&[("case.yaml", &CASE.replace("good", "better"))], any),
        replayed(&[("case.yaml", &CASE.replace("works", "flies"))], any),
        replayed(&[("fixtures/one/a.yaml", "b")], any),
        replayed(&[(".galley/prompts/executor.md", "Be good.")], any),
        replayed(&[(".galley/prompts/contract.md", "Be good.")], any),
        replayed(&[], &model("b")),
        replayed(&[(".galley/environment.yaml", "executor: codex")], any),
        replayed(
            &[("case.yaml", &format!("{CASE}  - {{file: a, lacks: b}}"))],
            any,
        ),
        replayed(&[("recordings/case.json", r#"{"version": 2}"#)], any),
        replayed(&[("recordings/case.json", "<<<<<<<")], any),
    ];
    assert_snapshot!(results.join("\n"), @r"
    Passed
    Passed
    Failed
    Stale The case changed since it was recorded.
    Stale The case changed since it was recorded.
    Stale The prompt changed since it was recorded.
    Stale The prompt changed since it was recorded.
    Stale It was recorded with `claude a`, not `claude b`.
    Stale It was recorded with `claude a`, not `codex`.
    Stale Its recording does not hold `a`.
    Stale Its recording is not in format 1, which this Galley reads.
    Stale /recordings/case.json cannot be read: expected value at line 1 column 1.
    ");
}

fn problem_with(case: &str) -> String {
    let problem = Suite::load(folder(&[("case.yaml", case)]).path())
        .err()
        .unwrap()
        .remove(0);
    assert!(problem.file.ends_with("/case.yaml"));
    problem.in_file("").to_string()
}

#[test]
fn a_bad_case_gets_line_cause_and_fix() {
    let mistakes = [
        CASE.replace("assert", "asserts"),
        CASE.replace("one", "two"),
        CASE.replace("summary", "findings"),
        CASE.replace("## Acceptance criteria", "Prose."),
        CASE.replace("- It works.", "- It works.\n  ## Allowed paths\n  - ../up"),
        format!("{CASE}role: reviewer"),
        format!("{CASE}role: supervisor"),
        format!("{CASE}min_pass_rate: 80"),
        format!("{CASE}files: {{.git/config: x}}"),
        format!("{CASE}commit: abcdef0"),
        String::new(),
    ];
    assert_snapshot!(mistakes.map(|text| problem_with(&text)).join("\n"), @"
    :5: unknown key `asserts`. Did you mean `assert`?
    :1: the fixture `fixtures/two` cannot be used: No such file or directory (os error 2). Name a small folder under `fixtures`, from this file's folder.
    :6: the answer has no field `findings`. Use one of: status, title, commit_title, filled_template, summary, questions, criteria, changed_tests, disputes, replies, decisions, risks.
    :3: the task has no criteria. List them under `## Acceptance criteria`.
    :6: the path `../up` may lead out of the repository. Write it from the repository's root, without `..`.
    :7: `role` cannot be `reviewer`. Use one of: planner, skeleton, executor, supervisor, answerer.
    :1: the supervisor has nothing to review. Add `attempts`, with the `files` and the `claim` of one, or a `pull_request`.
    :7: `min_pass_rate` is 80. Give a number from 0 to 1.
    :7: `.git/config` is not a file in the repository. Write it from the repository's root, without `..` or `.git`.
    :7: `commit` is the whole repository. Remove `fixture` and `files`.
    :1: `task` is missing. Add it, written like an issue.
    ");
}

#[test]
fn a_case_passes_at_its_threshold_and_an_error_is_neither_pass_nor_failure() {
    let suite = load(&folder(&[(
        "case.yaml",
        &format!("{CASE}min_pass_rate: 0.8"),
    )]));
    assert_eq!(
        [4, 3].map(|passes| run_of(&suite, passes, 5).outcome()),
        [Outcome::Accepted, Outcome::NeedsHuman]
    );
    let broken = Batch {
        errors: vec!["It crashed.".into()],
        ..batch(&suite, &["good"])
    };
    let result = CaseResult::of(&suite.cases[0], &broken, 3);
    assert_eq!(
        (result.status, result.score.to_string()),
        (Status::Error, "1/1".into())
    );
}

#[test]
fn an_assertion_that_no_counterexample_breaks_is_an_error() {
    let suite = load(&folder(&[]));
    let mut batch = batch(&suite, &["good"]);
    batch.recording.counterexamples = batch.recording.trials.clone();
    assert_eq!(
        CaseResult::of(&suite.cases[0], &batch, 3).status,
        Status::Error
    );
}

/// Adds a run of ten trials to `history`, and says whether it was flagged.
fn is_flagged_after(history: &mut History, suite: &Suite, passes: usize) -> bool {
    let mut run = run_of(suite, passes, 10);
    history.compare(&mut run);
    history
        .runs
        .push(serde_json::from_str(&History::entry(&run).unwrap()).unwrap());
    run.cases[0].is_regression()
}

#[test]
fn only_a_significant_drop_is_flagged_and_it_stays_flagged() {
    let folder = folder(&[]);
    let suite = load(&folder);
    let mut history = History::default();
    assert_eq!(
        [10, 8, 9, 10, 9].map(|passes| is_flagged_after(&mut history, &suite, passes)),
        [false; 5]
    );
    assert_eq!(
        [4; 7].map(|passes| is_flagged_after(&mut history, &suite, passes)),
        [true; 7]
    );
    write(&folder, &[("case.yaml", &CASE.replace("works", "flies"))]);
    assert!(
        !is_flagged_after(&mut history, &load(&folder), 4),
        "another version of a case has no baseline"
    );
}

/// Whether a drop from 10 to 6 passes is flagged in a suite with this many cases.
fn is_flagged_among(cases: usize) -> bool {
    let suite = load(&folder(&[]));
    let [old, mut new] = [10, 6].map(|passes| {
        let mut run = run_of(&suite, passes, 10);
        let result = run.cases.remove(0);
        for number in 0..cases {
            run.cases.push(CaseResult {
                name: number.to_string(),
                ..result.clone()
            });
        }
        run
    });
    History { runs: vec![old] }.compare(&mut new);
    new.cases[0].is_regression()
}

#[test]
fn among_many_cases_a_drop_needs_more_evidence() {
    assert_eq!([1, 30].map(is_flagged_among), [true, false]);
}

#[test]
fn a_history_of_another_format_is_refused() {
    let folder = folder(&[("history.jsonl", "{\"version\": 2}\n")]);
    let problem = History::load(&folder.path().join("history.jsonl"))
        .err()
        .unwrap();
    assert_eq!(problem.cause, "run 1 has format 2, and this Galley reads 1");
}

fn is_markup(event: &Event) -> bool {
    matches!(
        event,
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(pulldown_cmark::Tag::Link { .. })
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..ProptestConfig::default() })]
    #[test]
    fn what_an_agent_says_stays_text(said in "(<u>|</pre>|]]>|```|\n|\u{1b}|\u{ffff}|&|\"|\\||\\[a\\]\\(b\\)|##\\[|::error::){1,8}") {
        let suite = load(&folder(&[]));
        let broken = Batch { errors: vec![said.clone()], ..batch(&suite, &[&said]) };
        let run = Run::new(Mode::Live, Usage::default(), vec![CaseResult::of(&suite.cases[0], &broken, 3)]);

        let html = render::html(&run, &History::default()).unwrap();
        prop_assert!(!html.contains("<u>") && html.matches("</pre>").count() == 1);
        prop_assert!(!Parser::new_ext(&render::markdown(&run), Options::ENABLE_TABLES).any(|event| is_markup(&event)));
        let terminal = render::terminal(&run);
        prop_assert!(!terminal.contains("##[") && !terminal.lines().any(|line| line.trim().starts_with("::")));
        let junit = render::junit(&run);
        prop_assert!(!junit.contains(['\u{1b}', '\u{ffff}']) && !junit.contains("]]>"), "{junit}");
        prop_assert_eq!(junit.matches('<').count(), 9);
    }
}

#[test]
fn the_manual_names_every_key_and_its_examples_load() {
    let manual = include_str!("../../docs/evals.md");
    let schema = crate::input::yaml::schema::<WrittenCase>();
    let words: Vec<_> = manual
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    let mut keys = Vec::new();
    crate::input::yaml::collect_keys(&schema, "", &mut keys);
    let own = ["", "attempts", "assert", "called", "script"];
    keys.retain(|(parent, key)| own.contains(parent) && !words.contains(key));
    assert_eq!(keys, []);
    let blocks: Vec<_> = manual
        .split("```yaml\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .collect();
    let suite = load(&folder(&[
        ("case.yaml", blocks[0]),
        (".galley/quality.yaml", blocks[1]),
    ]));
    assert_eq!(
        (
            suite.cases[0].assertions.len(),
            suite.standards.quality.behaviors.len()
        ),
        (2, 2)
    );
}
