//! The reporters in the real runners.
//!
//! A fixture has a command, then the results that it gives (`+` passed, `-` failed, `~` skipped, `!` did not load), and
//! then its project's files, each after a line `== PATH`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Filter, Reporters};
use crate::gates::runner::report_files::Reading;
use crate::lang::{Mutation, Report, Suite, TestStatus, find_mutants, with_switches};
use crate::sandbox::Job;
use crate::secrets::Secrets;

struct Project {
    folder: TempDir,
    root: PathBuf,
    command: String,
    expected: BTreeSet<String>,
    reporters: Reporters,
}

impl Project {
    fn of_fixture(name: &str) -> Self {
        let path = format!("src/gates/runner/reporters/fixtures/{name}.txt");
        Self::new(&fs::read_to_string(path).unwrap())
    }

    fn new(fixture: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("a project");
        let kit = root.with_file_name("reporters");
        fs::create_dir_all(kit.join("state")).unwrap();
        fs::create_dir(&root).unwrap();
        let mut parts = fixture.split("\n== ");
        let mut head = parts.next().unwrap().lines();
        for part in parts {
            let (path, text) = part.split_once('\n').unwrap_or((part, ""));
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), format!("{text}\n")).unwrap();
        }
        // `.ci/install` puts the packages of Node beside Jest.
        if let Ok(jest) = which::which("jest").and_then(which::CanonicalPath::new) {
            let packages = jest.ancestors().nth(3).unwrap();
            std::os::unix::fs::symlink(packages, folder.path().join("node_modules")).unwrap();
        }
        Self {
            command: head.next().unwrap().strip_prefix("$ ").unwrap().to_owned(),
            expected: head.map(String::from).collect(),
            reporters: Reporters::install_in(kit, &root).unwrap(),
            root,
            folder,
        }
    }

    /// Runs the command with the reporters, and returns whether it succeeded and what was reported.
    async fn run(&self, filter: Option<&Filter>, stops: bool) -> (bool, Result<Suite>) {
        self.reporters.prepare(filter, stops).unwrap();
        let mut job = Job::shell(&self.command);
        self.reporters.observe(&mut job);
        let output = self.folder.path().join("output");
        let succeeded = self.execute(&job, &output);
        println!("{}", fs::read_to_string(&output).unwrap());
        let reading = Reading {
            report: Report::auto(),
            reporters: self.reporters.clone(),
            root: self.root.clone(),
            output,
            secrets: Secrets::default(),
            abandoned: CancellationToken::new(),
        };
        let reported = reading.read().await;
        (succeeded, reported.map(|reported| reported.suite))
    }

    fn execute(&self, job: &Job, output: &Path) -> bool {
        let output = File::create(output).unwrap();
        let kept = ["HOME", "PATH", "RUSTUP_HOME"];
        let status = Command::new(&job.argv[0])
            .args(&job.argv[1..])
            .current_dir(&self.root)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| kept.contains(&name.as_str())))
            .env("CI", "true")
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .status();
        status.unwrap().success()
    }

    /// Checks the results, and that the command ends as `succeeds` says.
    async fn expect_results(&self, succeeds: bool) -> Suite {
        let (succeeded, suite) = self.run(None, false).await;
        let suite = suite.unwrap();
        assert_eq!(lines_of(&suite), self.expected);
        assert_eq!(succeeded, succeeds);
        suite
    }

    /// Checks that of all the tests in `suite`, a narrow run runs only the one that `line` gives.
    async fn expect_alone(&self, suite: &Suite, line: &str) {
        let all: Vec<_> = suite.iter().map(|test| &test.name).collect();
        let wanted = all.iter().find(|name| name.as_str() == &line[2..]);
        let filter = Filter::keeping(&[wanted.unwrap()], &all).unwrap();
        let (_, narrow) = self.run(Some(&filter), true).await;
        let mut ran = lines_of(&narrow.unwrap());
        ran.retain(|line| !line.starts_with('~'));
        assert_eq!(ran, [line.to_owned()].into());
    }
}

/// Puts mutants on the lines of `path` that end with a comment, and has the run try them. Returns the results of the
/// tests, and for each such line its comment with the verdicts on its main mutants.
async fn try_mutants(fixture: &str, path: &str) -> String {
    let project = Project::new(fixture);
    let text = fs::read_to_string(project.root.join(path)).unwrap();
    let comment_on = |line: u32| {
        let line = text.lines().nth(line as usize - 1)?;
        Some(line.split_once("  # ").or(line.split_once(" // "))?.1)
    };
    let lines = (1..100).filter(|line| comment_on(*line).is_some());
    let folder = project.root.to_string_lossy();
    let mut file = find_mutants(path, text.clone(), &lines.collect(), 0, &folder).unwrap();
    file.mutants
        .retain(|mutant| !mutant.is_extra && mutant.mutation != Mutation::Probe);
    fs::write(project.root.join(path), with_switches(&file)).unwrap();
    let numbers: Vec<_> = file.mutants.iter().map(|mutant| mutant.number).collect();
    let reporters = &project.reporters;
    reporters
        .ask_for_trials(&numbers, Duration::from_secs(600))
        .unwrap();

    let (_, suite) = project.run(None, false).await;
    let trials = reporters.inner_trials().unwrap();
    let verdicts = [
        (&trials.noticed, "noticed"),
        (&trials.survived, "survived"),
        (&trials.suspects, "suspect"),
    ];
    let mut found = suite.map_or(vec!["no report".into()], |suite| {
        Vec::from_iter(lines_of(&suite))
    });
    for mutant in &file.mutants {
        let verdict = verdicts
            .iter()
            .find(|(numbers, _)| numbers.contains(&mutant.number));
        let verdict = verdict.map_or("no verdict", |(_, word)| word);
        found.push(format!("{}: {verdict}", comment_on(mutant.line).unwrap()));
    }
    found.join("\n")
}

fn lines_of(suite: &Suite) -> BTreeSet<String> {
    let lines = suite.iter().map(|test| {
        let mark = match test.status {
            TestStatus::Passed => '+',
            TestStatus::Skipped => '~',
            TestStatus::Failed => '-',
            TestStatus::Unloaded => '!',
        };
        format!("{mark} {}", test.name)
    });
    lines.collect()
}

/// A test for each fixture: whether its command succeeds, and a test that is then run alone.
macro_rules! runners {
    ($($name:ident: $succeeds:literal $(, $alone:literal)?;)*) => {$(
        #[tokio::test]
        #[ignore = "needs the real runner"]
        async fn $name() {
            let project = Project::of_fixture(stringify!($name));
            let _suite = project.expect_results($succeeds).await;
            $(project.expect_alone(&_suite, $alone).await;)?
        }
    )*};
}

mod reports_each_test {
    use super::Project;

    runners! {
        ava: false;
        bats: false;
        bun: false;
        cargo: false, "+ tests/cart.rs::adds";
        ctest: false;
        deno: false;
        django: false, "+ shop/tests.py::Cart::test_adds";
        go: false, "+ example.com/shop.TestAdds";
        jasmine: false;
        jest: true, "+ api/cart.test.js > cart > adds";
        minitest: false;
        mocha: false, "+ test/cart.js > cart > adds";
        nextest: false;
        node: false, "+ test/single.test.js > single";
        phpunit: false;
        playwright: false;
        pytest: false, "+ tests/test_cart.py::TestCart::test_adds[a::b]";
        rspec: false;
        tape: true;
        test_unit: false;
        tox: true;
        unittest: false;
        vitest: true, "+ cart.test.js > cart > adds";
    }
}

mod tries_mutants_inside_a_run {
    use insta::assert_snapshot;

    use super::try_mutants;

    const SCRIPTS: &str = include_str!("fixtures/trials_in_node.txt");

    #[tokio::test]
    #[ignore = "needs mocha, jest and vitest"]
    async fn each_runner_of_node_gives_a_verdict_only_where_no_state_carries_over() {
        let mut all = Vec::new();
        for command in ["mocha kit.test.js", "jest", "vitest run --globals"] {
            let files = match command {
                "vitest run --globals" => SCRIPTS
                    .replace("const kit = require('./kit')", "import kit from './kit'")
                    .replace("module.exports =", "export default"),
                _ => SCRIPTS.to_owned(),
            };
            all.push(try_mutants(&format!("$ {command}\n{files}"), "kit.js").await);
        }
        assert_snapshot!(all[0], @"
        + kit.test.js > compares
        + kit.test.js > counts down
        + kit.test.js > loads once
        + kit.test.js > nests
        + kit.test.js > starts
        - kit.test.js > fails
        ~ kit.test.js > is skipped
        a bound that no test is near: survived
        a result: noticed
        runs at import: no verdict
        runs at import: no verdict
        runs only the first time: no verdict
        ends a loop: noticed
        cleans up: suspect
        ");
        assert_eq!([&all[1], &all[2]], [&all[0]; 2]);
    }

    #[tokio::test]
    #[ignore = "needs mocha"]
    async fn a_mutant_that_hangs_node_where_there_is_no_switch_is_named() {
        let fixture = "$ mocha a.js\n== kit.js\nexports.spin = () => {\n  let done = true // spins\n  while (!done);\n}\n\
            == a.js\nit('ends', () => require('./kit').spin())";
        assert_eq!(
            try_mutants(fixture, "kit.js").await,
            "no report\nspins: suspect"
        );
    }

    #[tokio::test]
    #[ignore = "needs pytest"]
    async fn pytest_gives_each_mutant_a_fork() {
        let fixture = include_str!("fixtures/trials_in_pytest.txt");
        assert_snapshot!(try_mutants(fixture, "kit.py").await, @"
        + test_kit.py::test_compares
        + test_kit.py::test_counts_down
        + test_kit.py::test_loads_once
        + test_kit.py::test_locks
        + test_kit.py::test_stays
        + test_kit.py::test_unit
        - test_kit.py::test_fails
        a bound that no test is near, and a result: survived
        a bound that no test is near, and a result: noticed
        runs at import: no verdict
        runs only the first time: noticed
        ends a loop: noticed
        exits: noticed
        exits: survived
        removes a file: no verdict
        ");
    }
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn a_runner_that_a_test_ends_leaves_no_report_however_it_exits() {
    let fixture =
        "$ pytest\n== test_a.py\nimport os\ndef test_a(): pass\ndef test_b(): os._exit(0)";
    let (succeeded, suite) = Project::new(fixture).run(None, false).await;
    assert!(succeeded);
    assert!(format!("{:#}", suite.unwrap_err()).starts_with("pytest: the runner started"));
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn a_run_stops_at_its_first_failure_when_it_is_asked_to() {
    let fixture = "$ pytest\n== test_a.py\ndef test_a(): assert False\ndef test_b(): pass";
    let (_, suite) = Project::new(fixture).run(None, true).await;
    assert_eq!(
        lines_of(&suite.unwrap()),
        ["- test_a.py::test_a".into()].into()
    );
}

#[tokio::test]
async fn a_program_that_is_not_installed_gets_no_shim() {
    let project = Project::new("$ command -v composer || true");
    project.expect_results(true).await;
    let output = fs::read_to_string(project.folder.path().join("output")).unwrap();
    assert_eq!(output.is_empty(), which::which("composer").is_err());
}

#[tokio::test]
async fn only_the_reports_that_a_build_tool_has_just_written_are_read() {
    let fixture = r#"$ cp -r made/target api/ && touch -t 209901010000 api/target/*/TEST-New.xml
+ New#works
== made/target/surefire-reports/TEST-New.xml
<testsuite><testcase classname="New" name="works"/></testsuite>
== api/target/surefire-reports/TEST-Old.xml
<testsuite><testcase classname="Old" name="works"/></testsuite>"#;
    Project::new(fixture).expect_results(true).await;
}
