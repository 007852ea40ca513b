//! The reporters in the real runners.
//!
//! A fixture has a command, then the results that it gives (`+` passed, `-` failed, `~` skipped, `!` did not load), and
//! then its project's files, each after a line `== PATH`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Filter, Reporters};
use crate::gates::runner::report_files::Reading;
use crate::lang::{Report, Suite, TestStatus};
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
