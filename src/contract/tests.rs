use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::input::{PathSet, Problem, yaml};
use crate::lang::is_manifest;

const QUALITY: &str = ".galley/quality.yaml";
const ENVIRONMENT: &str = ".galley/environment.yaml";
const BOTH: &[Cli] = &[Cli::Claude, Cli::Codex];

fn read(files: &[(&str, &str)]) -> Result<Standards, Problem> {
    Standards::read(&files.iter().copied().collect())
}

fn contract(task: &str, files: &[(&str, &str)], available: &[Cli]) -> Result<Contract, Problem> {
    Contract::new(
        Task::from_file("task.yaml", &format!("goal: Cap it\n{task}"))?,
        read(files)?,
        available,
    )
}

fn problems(file: &str, texts: &[&str]) -> String {
    texts
        .iter()
        .map(|text| format!("{}\n", read(&[(file, text)]).expect_err(text)))
        .collect()
}

/// Each role's settings as words.
fn agents(task: &str, environment: &str, available: &[Cli]) -> [String; 2] {
    let contract = contract(task, &[(ENVIRONMENT, environment)], available).unwrap();
    [contract.executor, contract.supervisor].map(|agent| {
        let words = [
            Some(agent.cli.to_string()),
            agent.model,
            agent.effort,
            agent.base_url,
            agent.command,
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    })
}

fn covers(pattern: &str, path: &str) -> bool {
    PathSet::new(&[pattern.to_owned()]).contains(path)
}

#[test]
fn the_examples_load_and_survive_the_record() {
    let files = [
        ("task.yaml", include_str!("../../examples/task.yaml")),
        (QUALITY, include_str!("../../examples/quality.yaml")),
        (ENVIRONMENT, include_str!("../../examples/environment.yaml")),
    ];
    let summaries = files.map(|(name, text)| Document::read(name, text).unwrap().to_string());
    assert_snapshot!(summaries.join("\n"), @r#"
    task "Let slugify cap the length of a slug"; criteria: AC1, AC2, AC3, AC4; allowed: textkit, tests, README.md; forbidden: textkit/legacy.py.
    quality profile; checks: lint, tests; dimensions: compatibility, docs.
    environment profile; executor: claude; supervisor: codex; set-up commands: 2.
    "#);
    assert_eq!(
        summaries,
        files.map(|(_, text)| Document::read("other.yml", text).unwrap().to_string())
    );

    let contract = Contract::new(
        Task::from_file(files[0].0, files[0].1).unwrap(),
        read(&files).unwrap(),
        BOTH,
    )
    .unwrap();
    assert_eq!(
        serde_json::from_str::<Contract>(&serde_json::to_string(&contract).unwrap()).unwrap(),
        contract
    );
}

#[test]
fn the_docs_name_every_key() {
    let (tasks, profiles) = (
        include_str!("../../docs/tasks.md"),
        include_str!("../../docs/profiles.md"),
    );
    for (page, kind) in [
        (tasks, Format::Task),
        (profiles, Format::Quality),
        (profiles, Format::Environment),
    ] {
        let schema = schema(kind);
        let mut keys = Vec::new();
        yaml::collect_keys(&schema, "", &mut keys);
        let words: Vec<_> = page
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .collect();
        // The keys of assertions have their own page.
        let is_assertions =
            |parent: &&str| ["behaviors", "called", "never", "after", "before"].contains(parent);
        keys.retain(|(parent, key)| !words.contains(key) && !is_assertions(parent));
        assert_eq!(keys, []);
    }
}

#[test]
fn a_file_of_no_known_kind_is_a_problem() {
    assert_snapshot!(Document::read("ci.yml", "jobs: {}").unwrap_err(), @"ci.yml: it is neither a task nor a profile. Give a task a `goal`; name a profile quality.yaml or environment.yaml.");
}

#[test]
fn a_profile_is_read_however_it_was_saved() {
    let text = "required_checks:\n  - id: t\n    preferred_commands: make test\n    report: TAP\npass_policy:\n  blocking_severities: [Critical]\n";
    let expected = read(&[(QUALITY, text)]).unwrap();
    assert_eq!(
        expected.quality.checks[0].report,
        Some(Report {
            format: ReportFormat::Tap,
            path: None
        })
    );
    assert_eq!(
        expected.quality.pass_policy.blocking_severities,
        [Severity::Critical]
    );
    let windows = format!("\u{feff}---\r\n{}", text.replace('\n', "\r\n"));
    assert_eq!(
        read(&[(".galley/Quality.yml", &windows), (QUALITY, "\n")]).unwrap(),
        expected
    );
    assert_eq!(
        read(&[(QUALITY, "# Nothing yet.\n"), (ENVIRONMENT, "---\n")]),
        read(&[])
    );
    assert_snapshot!(read(&[(QUALITY, text), (".galley/quality.yml", text)]).unwrap_err(), @".galley/quality.yaml: .galley/quality.yml exists too. Keep one of the two.");
}

#[test]
fn a_profile_in_another_encoding_is_refused_rather_than_garbled() {
    let (bytes, ..) =
        encoding_rs::SHIFT_JIS.encode("review_dimensions:\n  - {id: a, pass: 互換性を保つ}");
    assert_snapshot!(problems(QUALITY, &[&String::from_utf8_lossy(&bytes)]), @".galley/quality.yaml:2: this line is not UTF-8 text. Save the file as UTF-8.");
}

#[test]
fn a_misnamed_profile_is_pointed_out() {
    let paths = [
        ".galley/enviroment.yaml",
        ".Galley/quality.yaml.txt",
        ".galley/schemas/quality.json",
    ];
    assert_snapshot!(read(&paths.map(|path| (path, ""))).unwrap().notes[..3].join("\n"), @"
    .Galley/quality.yaml.txt has no effect. As a profile, it is named .galley/quality.yaml.
    .galley/enviroment.yaml has no effect. As a profile, it is named .galley/environment.yaml.
    No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml.
    ");
}

#[test]
fn keys_without_effect_load() {
    let quality = "id: a\nevidence_requirements: {command_outputs: true}\nrequired_checks: []";
    let environment =
        "cwd: /a\nrequired_checks: {shell: auto}\npr: {enabled: true}\nsupervisor: {model: ''}";
    let standards = read(&[(QUALITY, quality), (ENVIRONMENT, environment)]).unwrap();
    assert_eq!(standards.environment, Environment::default());
    assert_eq!(standards.notes, [""; 0]);
}

#[test]
fn mistakes_in_the_quality_profile_name_cause_and_fix() {
    let check = |rest: &str| {
        format!("required_checks:\n  - id: a\n    preferred_commands: [b]\n    {rest}")
    };
    let texts = [
        "checks: []",
        "required_checks:\n  - id: a\n    commands: [b]",
        "required_checks:\n  - {id: a, preferred_commands: []}",
        "required_checks:\n  - {id: ../a, preferred_commands: b}",
        "required_checks:\n  - {id: a, preferred_commands: b}\n  - {id: A, preferred_commands: c}",
        &check("report: {format: junit}"),
        &check("report: {format: xunit}"),
        &check("report: {format: junit, path: /tmp/a.xml}"),
        &check("report: {format: junit, path: '**'}"),
        &check("select: pytest"),
        "pass_policy: {min_score: 101}",
        "pass_policy: {min_score: 85%}",
        "pass_policy:\n  blocking_severities:\n    - high\n    - major",
        "i\0d\0:\0",
    ];
    assert_snapshot!(problems(QUALITY, &texts), @"
    .galley/quality.yaml:1: unknown key `checks`. Did you mean `required_checks`?
    .galley/quality.yaml:3: unknown key `commands`. Did you mean `preferred_commands`?
    .galley/quality.yaml:2: the check `a` has no command. Add one to `preferred_commands`.
    .galley/quality.yaml:2: `../a` cannot be an id. Use up to 64 letters, digits, `-`, `_`, `.` and `:`, and start with a letter or digit.
    .galley/quality.yaml:3: the id `A` is used twice. Give each its own id.
    .galley/quality.yaml:4: a `junit` report is read from a file. Add the `path` that the command writes it to.
    .galley/quality.yaml:4: `format` cannot be `xunit`. Use one of: auto, junit, libtest, go, tap, jest, ctest, deno, trx.
    .galley/quality.yaml:4: `/tmp/a.xml` does not name a report in the checkout. Use a path such as `.galley-reports/tests.xml`.
    .galley/quality.yaml:4: `**` does not name a report in the checkout. Use a path such as `.galley-reports/tests.xml`.
    .galley/quality.yaml:4: `select` has no `{files}`. Put `{files}` where the test files belong, or `{tests}` for their names.
    .galley/quality.yaml:1: `min_score` is 101. Give a number from 0 to 100.
    .galley/quality.yaml:1: the value is not a whole number in range. Write digits with no sign or unit.
    .galley/quality.yaml:4: `blocking_severities` cannot be `major`. Use one of: critical, high, medium, low.
    .galley/quality.yaml: it is UTF-16 or binary, not UTF-8 text. Save it as UTF-8.
    ");
}

#[test]
fn mistakes_in_the_environment_profile_name_cause_and_fix() {
    let texts = [
        "executor: {cli: claude}",
        "executor: command",
        "executor: {base_url: 'https://user:password@example.com'}",
        "executor:\n  mcp_servers:\n    docs: {command: a, url: 'https://example.com'}",
        "pass_env: [A, github_token]",
        "pass_env: [INPUT_OPENAI_API_KEY]",
        "pass_env: [A=secret]",
        "limits: {loop_budget: 0}",
        "limits: {max_cost_usd: $5}",
        "limits: {max_tokens: 20M}",
        "prices: {m: {input: -1, output: 1}}",
        "required_checks:\n  - id: a",
        "pr: {base: '-x'}",
        "pr: {branch: main}",
        "pr: {title: '{{ name }}'}",
        "pr: {reviewers: 'a, b'}",
    ];
    assert_snapshot!(problems(ENVIRONMENT, &texts), @"
    .galley/environment.yaml:1: unknown key `cli`. Did you mean `default_cli`?
    .galley/environment.yaml:1: the CLI is `command`, but no command is set. Add `command:` beside `default_cli`.
    .galley/environment.yaml:1: the URL is not valid. Start it with `https://` or `http://`, and leave out any user or password.
    .galley/environment.yaml:3: it is unclear how to reach the MCP server `docs`. Give either `command` (with `args` and `env`) or `url`.
    .galley/environment.yaml:1: `github_token` would give agents Galley's own access. Remove it. If tests need a credential, give them their own under another name.
    .galley/environment.yaml:1: `INPUT_OPENAI_API_KEY` would give agents Galley's own access. Remove it. If tests need a credential, give them their own under another name.
    .galley/environment.yaml:1: an entry of `pass_env` is not a variable's name. List whole names only, and set their values in the workflow's `env`.
    .galley/environment.yaml:1: `loop_budget` is 0. Give a number from 1 to 1000.
    .galley/environment.yaml:1: the value is not a number. Write digits with no unit, such as `2.5`.
    .galley/environment.yaml:1: the value is not a whole number in range. Write digits with no sign or unit.
    .galley/environment.yaml:1: `input` is -1. Give a number from 0 to 1000000.
    .galley/environment.yaml:2: checks do not belong in this file. Move `required_checks` to .galley/quality.yaml.
    .galley/environment.yaml:1: `-x` is not a branch name. Name a branch, such as `main`.
    .galley/environment.yaml:1: two issues could get the same branch. Put `{{ issue }}` in `branch`.
    .galley/environment.yaml:1: the template `{{ name }}` fails: undefined value. It can use `{{ issue }}`, `{{ title }}`, `{{ issue_title }}` and `{{ goal }}`.
    .galley/environment.yaml:1: `a, b` is not a login or team. List each reviewer as its own entry.
    ");
}

#[test]
fn mcp_servers_are_programs_or_addresses() {
    let text = "executor:\n  mcp_servers:\n    a: {command: serve, args: [--port, 80]}\n    b: {type: http, url: 'https://example.com/mcp'}";
    let servers = contract("", &[(ENVIRONMENT, text)], BOTH)
        .unwrap()
        .executor
        .mcp_servers;
    let program = McpServer::Stdio {
        command: "serve".into(),
        args: vec!["--port".into(), "80".into()],
        env: [].into(),
    };
    assert_eq!(
        Vec::from_iter(servers.into_values()),
        [
            program,
            McpServer::Http {
                url: "https://example.com/mcp".into()
            }
        ]
    );
}

#[test]
fn the_supervisor_is_the_other_vendor_if_there_is_one() {
    assert_eq!(agents("", "", BOTH), ["claude", "codex"]);
    assert_eq!(agents("", "", &[Cli::Codex]), ["codex", "codex"]);
    assert_eq!(agents("", "", &[]), ["claude", "claude"]);
    assert_eq!(agents("executor: codex", "", BOTH), ["codex", "claude"]);
    assert_eq!(
        agents("", "executor: {command: run}", &[Cli::Codex]),
        ["command run", "codex"]
    );
}

#[test]
fn a_supervisor_left_unsaid_shares_the_executors_endpoint() {
    assert_eq!(
        agents("", "executor: {default_cli: command, command: run}", &[]),
        ["command run", "command run"]
    );
    let gateway = "executor: {model: m, effort: low, base_url: 'http://gw'}";
    assert_eq!(
        agents("", gateway, &[Cli::Claude]),
        ["claude m low http://gw", "claude m http://gw"]
    );
    assert_eq!(agents("", gateway, BOTH)[1], "codex");
}

#[test]
fn one_vendors_settings_never_reach_another() {
    let profile =
        "executor: {model: opus, effort: max, base_url: 'http://gw'}\nsupervisor: {model: gpt}";
    assert_eq!(
        agents("executor: {cli: claude, effort: low}", profile, BOTH),
        ["claude opus low http://gw", "codex gpt"]
    );
    assert_eq!(
        agents("executor: codex", profile, BOTH),
        ["codex", "codex gpt"]
    );
    assert_eq!(agents("supervisor: claude", profile, BOTH)[1], "claude");
}

#[test]
fn a_task_cannot_pick_a_command_that_the_profile_lacks() {
    assert_snapshot!(contract("executor: command", &[], BOTH).unwrap_err(), @".galley/environment.yaml: the executor is to be `command`, but no command is set. Set `executor.command` in this file, or choose claude or codex.");
}

#[test]
fn a_task_can_only_narrow_the_attempt_budget() {
    let budget = |asked| {
        contract(
            &format!("execution_policy: {{loop_budget: {asked}}}"),
            &[],
            BOTH,
        )
        .unwrap()
        .loop_budget
    };
    assert_eq!([0, 3, 50].map(budget), [10, 3, 10]);
}

#[test]
fn a_pattern_covers_whole_components() {
    for (pattern, inside, outside) in [
        ("internal", "internal/a/b.go", "internal-task/a.go"),
        (".\\internal\\", "internal", "a/internal"),
        ("/a//b/", "a/b/c", "A/b/c"),
        ("*.md", "docs/a.md", "a.mdx"),
        ("./*.md", "a.md", "docs/a.md"),
        ("src/*.rs", "src/a.rs", "src/a/b.rs"),
        ("crates/*/src", "crates/a/src/b/c.rs", "crates/a/tests/c.rs"),
        ("{a,b}", "b/c", "c/b"),
        ("*.[ch]", "a.h", "a.o"),
        ("app/[user-id]/*", "app/[user-id]/page.tsx", "app/page.tsx"),
        ("a{", "a{", "a"),
    ] {
        assert!(
            covers(pattern, inside) && !covers(pattern, outside),
            "{pattern}"
        );
    }
    assert!(covers(".", "a/b") && covers("./", ".a") && !covers("", "a"));
}

#[test]
fn a_wide_pattern_opens_no_workflow_and_nothing_opens_galleys_own_folder() {
    let is_open = |unprotected: &str, path: &str| {
        let task = Task {
            allowed_paths: vec!["src".into()],
            forbidden_paths: vec![".envrc".into()],
            unprotected: vec![unprotected.into()],
            ..Task::default()
        };
        Scope::new(&task, &read(&[]).unwrap())
            .trespass(path)
            .is_none()
    };
    assert!(is_open(".", ".github/CODEOWNERS") && is_open("docs", "docs/a.md"));
    assert!(is_open(".github/workflows", ".github/workflows/ci.yml"));
    for closed in [
        ".github/workflows/ci.yml",
        ".galley/quality.yaml",
        ".GALLEY/x",
        ".envrc",
    ] {
        assert!(!is_open(".", closed), "{closed}");
    }
    assert!(!is_open(".github/a", ".github/b"));
}

#[test]
fn forbidden_and_protected_paths_hold_in_any_letter_case() {
    let scope = contract(
        "scope: {allowed_paths: [src, .github], forbidden_paths: [src/Élan]}",
        &[],
        BOTH,
    )
    .unwrap()
    .scope();
    assert_eq!(scope.trespass("src/a.py"), None);
    assert_eq!(scope.trespass("SRC/a.py"), Some(Trespass::NotAllowed));
    assert_eq!(
        scope.trespass("src/éLAN/a"),
        Some(Trespass::Forbidden("src/Élan".into()))
    );
    for path in [
        ".GitHub/ci.yml",
        ".galley",
        "agents.md",
        "src/CLAUDE.md",
        "src/.claude/settings.json",
        ".mcp.json",
    ] {
        assert!(
            matches!(scope.trespass(path), Some(Trespass::Protected(_))),
            "{path}"
        );
    }
}

#[test]
fn a_profile_cannot_unprotect_itself() {
    assert_eq!(
        read(&[(QUALITY, "protected_paths: [db/]")])
            .unwrap()
            .quality
            .protected_paths,
        [".galley", "db"]
    );
}

#[test]
fn a_lock_file_goes_with_its_manifests() {
    let files = [
        "Cargo.toml",
        "crates/a/Cargo.toml",
        "fuzz/Cargo.toml",
        "fuzz/Cargo.lock",
        "web/package.json",
    ]
    .map(|path| (path, ""));
    let allows = |allowed: &str, lock| {
        contract(
            &format!("scope: {{allowed_paths: [{allowed}]}}"),
            &files,
            BOTH,
        )
        .unwrap()
        .scope()
        .trespass(lock)
        .is_none()
    };
    assert!(
        allows("Cargo.toml", "Cargo.lock")
            && allows("crates", "Cargo.lock")
            && allows("web/package.json", "web/yarn.lock")
    );
    assert!(
        !allows("crates/a/src", "Cargo.lock")
            && !allows("fuzz", "Cargo.lock")
            && !allows("web", "Cargo.lock")
    );
    assert!(!allows("Cargo.toml", "fuzz/Cargo.lock"));
}

#[test]
fn manifests_and_tests_are_known_by_convention() {
    assert!(
        [
            "a/go.sum",
            "requirements/dev.txt",
            "dev-requirements.txt",
            "pom.xml"
        ]
        .into_iter()
        .all(is_manifest)
    );
    assert!(
        !["notes.txt", "my-package.json"]
            .into_iter()
            .any(is_manifest)
    );
    let tests = PathSet::new(&Quality::default().test_paths);
    assert!(
        [
            "tests/a.rs",
            "a/test_b.py",
            "conftest.py",
            "a_test.go",
            "a/b.spec.ts",
            "a/src/test/A.java"
        ]
        .iter()
        .all(|path| tests.contains(path))
    );
    assert!(
        !["src/latest.py", "contest/a.go"]
            .iter()
            .any(|path| tests.contains(path))
    );
}

#[test]
fn instructions_are_given_once_and_bounded() {
    for copy in ["Be brief.\r\n", "AGENTS.md", "@AGENTS.md\n"] {
        let standards = read(&[
            ("AGENTS.md", "Be brief.\n"),
            ("CLAUDE.md", copy),
            (".galley/prompts/planner.md", "Plan."),
        ])
        .unwrap();
        assert_eq!(
            standards.instructions,
            [("AGENTS.md".into(), "Be brief.".into())].into()
        );
        assert_eq!(
            standards.prompts,
            [("planner.md".into(), "Plan.".into())].into()
        );
    }
    let long = read(&[("CLAUDE.md", &"語".repeat(50_000))]).unwrap();
    assert!(
        long.instructions["CLAUDE.md"].len() <= 32 * 1024
            && long.notes.iter().any(|note| note.contains("CLAUDE.md"))
    );
}

#[test]
fn templates_name_the_branch_and_the_pull_request() {
    let task = Task::from_issue("Fix: a/b {{ goal }}?", "").unwrap();
    assert_eq!(PrSettings::default().branch("7", &task), "galley/issue-7");
    let pr = read(&[(
        ENVIRONMENT,
        "pr:\n  branch: ai/{{ title | lower }}-{{ issue }}\n  title: '[{{ issue }}] {{ title }}'",
    )])
    .unwrap()
    .environment
    .pr;
    assert_eq!(pr.branch("7", &task), "ai/fix-a-b-goal-7");
    let naming = Naming::new("7", &task.title, &task.goal);
    assert_eq!(pr.title(&naming), "[7] Fix: a/b {{ goal }}?");
    assert_eq!(pr.commit_message(&naming), task.title);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn git_accepts_every_branch_name(issue in r"(\.lock|HEAD|[a./ @{~^:?*\[\\é\n-]){0,8}") {
        let pr = PrSettings { branch: "{{ issue }}".into(), ..PrSettings::default() };
        let name = pr.branch(&issue, &Task::default());
        let git = std::process::Command::new("git").args(["check-ref-format", "--branch", &name]).output().unwrap();
        prop_assert!(git.status.success(), "{name}");
    }

    #[test]
    fn a_path_is_covered_by_its_own_name(path in r"[a-zé\[\]{}*?!,-]{1,6}(/[a-z\[\]{}*?]{1,6}){0,2}") {
        prop_assert!(covers(&path, &path));
    }

    #[test]
    fn any_yaml_gives_a_profile_or_a_problem_in_its_file(text in r"(executor|limits|pr|setup|commands|title|pass_env|: |\n|  |- |[\[\]{}&*a1'|,])*") {
        if let Err(problem) = read(&[(ENVIRONMENT, &text)]) {
            prop_assert!(problem.file == ENVIRONMENT && !problem.to_string().contains('\n'));
        }
    }
}
