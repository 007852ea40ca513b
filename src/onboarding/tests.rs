//! What `galley init` proposes for a repository, and what `galley doctor` makes of its settings.

use serde_json::{Value, json};

use super::diagnosis::{Diagnosis, Level};
use super::proposal::{Proposal, WORKFLOW, propose};
use super::settings;
use super::workflow::Flavour;
use crate::contract::{Files, Standards, Task};
use crate::forge::github::{Protection, Settings};

const CI: &str = ".github/workflows/ci.yml";
const VITEST: &str = r#"{"scripts": {"test": "vitest"}}"#;

/// A repository with these paths and contents.
fn files(given: &[(&str, &str)]) -> Files {
    given.iter().copied().collect()
}

fn proposal(given: &[(&str, &str)]) -> Proposal {
    propose(&files(given), "acme/galley@v1", None)
        .unwrap()
        .remove(0)
}

/// The proposed profiles, as a run would read them back.
fn standards_of(proposal: &Proposal) -> Standards {
    Standards::read(&proposal.files().unwrap().into_iter().collect()).unwrap()
}

fn workflow_of(proposal: &Proposal) -> Value {
    let file = proposal
        .files()
        .unwrap()
        .into_iter()
        .find(|(path, _)| *path == WORKFLOW);
    serde_saphyr::from_str(&file.unwrap().1).unwrap()
}

fn job_of(proposal: &Proposal) -> Value {
    workflow_of(proposal)["jobs"]["galley"].take()
}

#[test]
fn the_profiles_read_back_as_what_a_run_would_derive() {
    let repositories: [&[_]; 7] = [
        &[(
            CI,
            "{on: push, jobs: {a: {env: {A: '1.10', B: true}, steps: [{run: \"npm ci\\nif a; then\\n  npm test # it's\\nfi\"}]}}}",
        )],
        &[("Cargo.toml", ""), ("Cargo.lock", "")],
        &[("package.json", VITEST), ("pnpm-lock.yaml", "")],
        &[
            ("pyproject.toml", ""),
            ("uv.lock", ""),
            ("tests/test_a.py", ""),
        ],
        &[("go.work", "")],
        &[("pom.xml", "")],
        &[("_web app/package.json", VITEST)],
    ];
    for given in repositories {
        let written = standards_of(&proposal(given));
        let derived = Standards::read(&files(given)).unwrap();
        assert_eq!(written.quality.checks.len(), 1);
        assert_eq!(written.quality.checks, derived.quality.checks);
        assert_eq!(written.environment, derived.environment);
    }
}

#[test]
fn the_container_serves_only_what_it_has_the_toolchain_for() {
    let cases: [(&[_], _); 3] = [
        (&[("package.json", VITEST)], Flavour::Container),
        (
            &[("package.json", VITEST), (".nvmrc", "20")],
            Flavour::Native,
        ),
        (&[("Cargo.toml", "")], Flavour::Native),
    ];
    for (given, flavour) in cases {
        assert_eq!(proposal(given).flavour, flavour, "{given:?}");
    }
}

#[test]
fn a_project_in_a_folder_gets_the_toolchain_that_it_names() {
    assert_eq!(
        job_of(&proposal(&[("my api/go.mod", "")]))["steps"][1]["with"]["go-version-file"],
        "my api/go.mod"
    );
}

#[test]
fn toolchains_and_services_come_from_the_test_job_without_its_secrets() {
    let ci = "\u{feff}on: push
jobs:
  docs: {runs-on: ubuntu-latest, steps: [{uses: actions/setup-go@v5, with: {go-version: stable}}]}
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {python: ['3.9', pypy3.10], include: [{python: '3.12'}]}}
    services: {db: {image: 'postgres:17', ports: ['5432:5432']}}
    env: {DATABASE_URL: 'postgres://localhost/test', TOKEN: '${{ secrets.TOKEN }}'}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: '${{ matrix.python }}', cache: pip}}
      - run: sudo apt-get update && sudo apt-get install -y libpq-dev
      - run: pytest
";
    let proposal = proposal(&[
        ("setup.py", ""),
        ("test_a.py", ""),
        (CI, &ci.replace('\n', "\r\n")),
    ]);
    let job = job_of(&proposal);
    assert_eq!(
        job["services"],
        json!({"db": {"image": "postgres:17", "ports": ["5432:5432"]}})
    );
    assert_eq!(
        job["env"],
        json!({"DATABASE_URL": "postgres://localhost/test"})
    );
    assert_eq!(job["steps"][1]["with"], json!({"python-version": "3.12"}));
    assert_eq!(
        job["steps"][2]["run"],
        "sudo apt-get update && sudo apt-get install -y libpq-dev"
    );
    assert_eq!(job["steps"][3]["uses"], "acme/galley/native@v1");
    let plan = &workflow_of(&proposal)["jobs"]["plan"];
    assert_eq!(plan["steps"][1]["uses"], "acme/galley/native@v1");
    assert_eq!(plan.get("services"), None);
    assert_eq!(
        standards_of(&proposal).environment.pass_env,
        ["DATABASE_URL"]
    );
}

/// The workflows whose failures Galley's own listens for, in a repository with `ci` and a release workflow.
fn heard(ci: &str) -> Value {
    let release =
        "{name: Release, on: {push: {tags: [v*]}}, jobs: {a: {steps: [{run: make test}]}}}";
    let given = [(CI, ci), (".github/workflows/release.yml", release)];
    workflow_of(&proposal(&given))["on"]["workflow_run"]["workflows"].take()
}

#[test]
fn galley_hears_of_the_workflows_that_test_a_branch() {
    assert_eq!(
        heard("{name: 'C++ [all]', on: push, jobs: {a: {steps: [{run: make test}]}}}"),
        json!([r"C\+\+ \[all\]"])
    );
    assert_eq!(
        heard("{on: [pull_request], jobs: {a: {uses: acme/ci/.github/workflows/a.yml@v1}}}"),
        json!([CI])
    );
    assert_eq!(heard("{name: Stale, on: {schedule: []}}"), json!(["CI"]));
}

#[test]
fn a_broken_workflow_is_named_and_passed_over() {
    let notes = proposal(&[("go.mod", ""), (CI, "jobs: [")]).notes;
    assert_eq!(
        notes[1..],
        [format!(
            "{CI} is not valid YAML, so nothing is taken from it."
        )]
    );
}

#[test]
fn the_issue_form_has_the_headings_of_a_task() {
    let form: Value =
        serde_saphyr::from_str(include_str!("../../examples/issue-form.yml")).unwrap();
    let fields = form["body"].as_array().unwrap();
    let mut body = String::new();
    for (field, answer) in fields.iter().zip(["Greet", "- Hi", "src", "lib"]) {
        let label = field["attributes"]["label"].as_str().unwrap();
        body += &format!("### {label}\n\n{answer}\n\n");
    }
    let task = Task::from_issue("Title", &body).unwrap();
    assert_eq!(
        [
            &task.goal,
            &task.criteria[0].text,
            &task.allowed_paths[0],
            &task.forbidden_paths[0]
        ],
        ["Greet", "Hi", "src", "lib"]
    );
}

/// What `galley doctor` says of a repository that has only a Claude login among its secrets.
fn secrets_diagnosis(workflow: &str) -> Diagnosis {
    let given = Settings {
        secrets: Some(vec!["CLAUDE_CODE_OAUTH_TOKEN".into()]),
        ..Settings::default()
    };
    let found = settings::examine(&given, workflow, "galley", "galley/issue-1");
    found
        .into_iter()
        .find(|diagnosis| diagnosis.subject == "secrets")
        .unwrap()
}

#[test]
fn a_key_that_the_workflow_does_not_pass_is_a_problem() {
    let fix = secrets_diagnosis("anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}")
        .fix
        .unwrap();
    assert_eq!(
        fix,
        "Add `claude_code_oauth_token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}` to Galley's step."
    );
    assert_eq!(secrets_diagnosis(&fix).level, Level::Ok);
}

/// Whether these classic rules, each a pattern and whether it refuses pushes, keep Galley from its branch.
fn is_kept_out(rules: &[(&str, bool)]) -> bool {
    let protections = rules.iter().map(|&(pattern, refuses_pushes)| Protection {
        pattern: pattern.into(),
        refuses_pushes,
    });
    let given = Settings {
        protections: Some(protections.collect()),
        ..Settings::default()
    };
    let found = settings::examine(&given, "", "galley", "galley/issue-1");
    found.last().unwrap().level == Level::Problem
}

#[test]
fn only_the_classic_rule_that_governs_galleys_branch_counts() {
    for pattern in ["**/*", "*/*", "galley/**", "galley/issue-?"] {
        assert!(
            is_kept_out(&[("main", false), (pattern, true)]),
            "{pattern}"
        );
    }
    assert!(!is_kept_out(&[("main", true), ("*", true), ("**", true)]));
    assert!(!is_kept_out(&[("galley/*", false), ("**/*", true)]));
    assert!(!is_kept_out(&[("**/*", true), ("galley/issue-1", false)]));
}

#[test]
fn a_job_that_needs_no_set_up_gets_none_from_the_manifests() {
    let ci = "on: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: make test}]}}";
    let given = [
        (CI, ci),
        ("Makefile", "test:\n\t./t\n"),
        ("port/go.mod", ""),
    ];
    let standards = proposal(&given).standards(&files(&given)).unwrap();
    assert_eq!(standards.environment.setup, []);
}
