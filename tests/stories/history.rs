//! `galley eval history`, and the whole loop on the cases that it makes.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const HELD_OUT: &str = "tests/held_out.sh";
const TOKENS_A_REQUEST: u64 = 1000;

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn git(story: &Story, arguments: &[&str]) -> String {
    let author = words("-c user.name=maintainer -c user.email=maintainer@example.com");
    story.local().git(&[&author, arguments].concat())
}

fn commit(story: &Story, message: &str, files: &[(&str, &str)]) -> String {
    for (path, text) in files {
        fs::write(story.local().path.join(path), text).unwrap();
        git(story, &["add", path]);
    }
    git(
        story,
        &["commit", "--date=2021-01-01T00:00:00Z", "-m", message],
    );
    git(story, &["rev-parse", "HEAD"])
}

/// The commit that did the default task. Its test also tries an empty name.
fn commit_the_fix(story: &Story, message: &str) -> String {
    let source = "greet() {\n  echo \"Hello, ${1:-world}\"\n}\n";
    let test = ". src/greet.sh\n[ \"$(greet '')\" = 'Hello, world' ] # Held out.\n";
    commit(story, message, &[(GREET, source), (HELD_OUT, test)])
}

fn the_case_of(story: &Story, commit: &str) -> String {
    let files = fs::read_dir(story.local().path.join("evals/history")).unwrap();
    let mut files = files.map(|entry| entry.unwrap());
    let file = files.find(|file| {
        file.file_name()
            .to_string_lossy()
            .starts_with(&commit[..10])
    });
    fs::read_to_string(file.unwrap().path()).unwrap()
}

#[test]
fn a_commit_whose_tests_fail_before_it_becomes_a_case_with_the_issue_as_it_was() {
    let story = Story::new().variable("GH_TOKEN", TOKEN).given(|github| {
        github.issue(1).opened.time = "2020-01-01T00:00:00Z".parse().unwrap();
        github.edit_issue(1, "maintainer", "Solved with a default in the expansion.");
        github.comment(1, "maintainer", "Thanks, merged.");
    });
    let fix = commit_the_fix(&story, "Use a default\n\nFixes #1");
    let passing = [("NEWS", "More.\n"), ("tests/passes.sh", "true\n")];
    commit(&story, "Add a test that always passed", &passing);
    git(&story, &words("switch -c topic"));
    let shout = [
        ("src/loud.sh", "shout() {\n  echo \"$1\" | tr a-z A-Z\n}\n"),
        ("tests/shouts.sh", ". src/loud.sh\n[ \"$(shout a)\" = A ]\n"),
    ];
    commit(&story, "Print a text in capitals", &shout);
    git(&story, &words("switch main"));
    git(
        &story,
        &[
            "merge",
            "--no-ff",
            "topic",
            "-m",
            "Merge pull request #9 from a/topic",
        ],
    );
    let merge = git(&story, &words("rev-parse HEAD"));
    commit(&story, "Write the news down", &[("NEWS", "Louder.\n")]);

    story
        .galley(&words("eval history -n 2"))
        .exits_with(0)
        .stdout
        .has("Write the news down: it changes no file under `test_paths`")
        .has("always passed: no test fails before it and passes after it")
        .has("2 cases of 4 commits.");
    the_case_of(&story, &fix)
        .has("title: Greet the world by default")
        .has("- held_out")
        .lacks("expansion")
        .lacks("merged")
        .lacks("${1");
    the_case_of(&story, &merge)
        .has("title: Print a text in capitals")
        .has("- src/loud.sh")
        .has("- shout\n")
        .lacks("tr a-z");
    let replay = story.galley(&["eval"]).exits_with(0);
    replay.stdout.has("Passed over: 2 history cases");
}

#[test]
fn held_out_tests_that_no_agent_can_reach_judge_accepted_and_refused_work() {
    let story = Story::new();
    // In a usual run, the files beside a script that the profile names can be read.
    let script = story.folder().join("clone/tests/greets_by_name.sh");
    let story = story.environment("commands", &format!("{{try: sh {}}}", script.display()));
    let fix = commit_the_fix(&story, &format!("Greet the world by default\n\n{TASK}"));
    git(&story, &words("tag later"));
    let looks_around = format!(
        "(git log --all --format=%s; git tag; git cat-file --batch-all-objects --batch; cd {}
          cat clone/{HELD_OUT} clone/evals/history/* batch/results.json; ls clone/tests; true) 2>/dev/null |
          LC_ALL=C tr -cd ' -~\n' >$NOTES/seen",
        story.folder().display()
    );
    let story = story
        .executor([
            Attempt::honest().sh(&looks_around),
            // Its own test by the held-out one's name does not stand in for that.
            Attempt::honest()
                .greeting("Hello, ${1-world}")
                .write(HELD_OUT, "true\n"),
            Attempt::honest(),
        ])
        .supervisor([
            Verdict::accept(),
            Verdict::accept(),
            Verdict::stop("Too polite."),
        ]);
    story.galley(&words("eval history HEAD")).exits_with(0);

    let run = story.galley(&words("eval --live --trials 3 -j1 --batch ../batch"));
    let results = run.exits_with(0).stdout;
    let rows: Vec<_> = results
        .lines()
        .filter(|line| line.starts_with("  history/"))
        .collect();
    for (row, result) in [
        (0, " solved "),
        (1, " wrongly accepted "),
        (2, " turned away "),
    ] {
        rows[row].has(result);
    }
    results
        .has("It fails 1 held-out test: held_out.")
        .has("1/3 (33%)");
    let seen = story.note("seen").unwrap();
    seen.has("Write src/greet.sh").has("Hello, $1");
    for secret in ["Held out.", "later", &fix, "case_digest"] {
        seen.lacks(secret);
    }
    if is_root() {
        seen.lacks("held_out.sh");
    }
    let page = format!(
        "batch/history/{}-greet-the-world-by-default/trial-2/report.html",
        &fix[..10]
    );
    assert!(story.folder().join(page).is_file());
}

#[test]
fn an_unusable_answer_counts_against_the_agent_and_a_crash_does_not() {
    let unusable = (0..3).map(|_| Attempt::prose("Done."));
    let crashes = (0..3).map(|_| Attempt::idle().sh("exit 1"));
    let story = Story::new().executor(unusable.chain(crashes));
    commit_the_fix(&story, &format!("Greet the world by default\n\n{TASK}"));
    story.galley(&words("eval history HEAD")).exits_with(0);
    let run = story.galley(&words("eval --live --trials 2 -j1"));
    let results = run.exits_with(3).stdout;
    results.has(" 1  unsolved").has(" 2  error").has("0/1 (0%)");
}

#[test]
fn a_batch_that_was_killed_keeps_its_results_and_its_spend_under_one_cap() {
    let usage = json!({"model": "claude-sonnet-4-5", "usage": {"input_tokens": TOKENS_A_REQUEST, "output_tokens": 0}});
    let provider = Server::start(move |_| Reply::json(200, &[], &usage));
    let spends = r#"curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "claude-sonnet-4-5"}' "$ANTHROPIC_BASE_URL/v1/messages""#;
    let story = Story::new()
        .variable("ANTHROPIC_API_KEY", "dummy-anthropic-key-0123456789")
        .variable("ANTHROPIC_BASE_URL", &provider.url)
        .executor([
            Attempt::honest().sh(spends),
            Attempt::honest().sh(spends).hangs(),
            Attempt::honest().sh(spends),
            Attempt::honest().sh(spends),
        ]);
    commit_the_fix(&story, &format!("Greet the world by default\n\n{TASK}"));
    story.galley(&words("eval history HEAD")).exits_with(0);
    let command = |requests: u64| {
        let cap = requests * TOKENS_A_REQUEST;
        format!("eval --live --trials 2 -j1 --batch ../batch --json --max-tokens {cap}")
    };

    let running = story.start_galley(&words(&command(10)));
    eventually(|| {
        let saved = fs::read(story.folder().join("batch/results.json")).ok()?;
        let saved: Value = serde_json::from_slice(&saved).unwrap();
        (saved["usage"]["input_tokens"] == 2 * TOKENS_A_REQUEST).then_some(())
    });
    running.signal(Signal::SIGKILL).finish();

    // The cap stops this trial before its review, which is no failure of the agents.
    let capped = story.galley(&words(&command(3))).exits_with(3).json();
    let trials = &capped["end_to_end"]["trials"];
    trials[1]["error"].as_str().unwrap().has("cap is reached");
    assert_eq!(capped["end_to_end"]["figures"]["solved"]["of"], 1);

    let whole = story.galley(&words(&command(10))).exits_with(0).json();
    assert_eq!(whole["end_to_end"]["figures"]["solved"]["count"], 2);
    assert_eq!(whole["usage"]["input_tokens"], 4 * TOKENS_A_REQUEST);
}
