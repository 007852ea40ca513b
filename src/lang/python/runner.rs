//! Which command runs a Python project's tests.

use serde_json::Value;

use super::tools::fetch_tool;
use crate::lang::project::{Check, Files, Project, SetupCommand};
use crate::lang::words::split_path;
use crate::text::compiled;

/// What runs the tests in the project's own environment.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Pytest,
    Django,
    Unittest,
}

/// Whether pytest collects the file `path` by default.
pub fn is_test_file(path: &str) -> bool {
    let (_, name) = split_path(path);
    name.strip_suffix(".py")
        .is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}

/// Whether only unittest and Django do.
pub fn is_unittest_file(path: &str) -> bool {
    matches!(split_path(path).1, "tests.py" | "test.py")
}

impl Runner {
    /// Pytest runs unittest's tests too, so it is the choice unless it would miss them or lack Django's settings.
    pub fn of(files: &Files, pyproject: &Value) -> Self {
        let has_section = |path: &str| files.get(path).is_ok_and(|text| text.contains("pytest]"));
        let is_set_for_pytest = pyproject["tool"]["pytest"].is_object()
            || files
                .first_of(&["pytest.ini", "conftest.py", "tests/conftest.py"])
                .is_some()
            || has_section("setup.cfg")
            || has_section("tox.ini");
        let has_any = |is_wanted: fn(&str) -> bool| files.paths.iter().any(|path| is_wanted(path));
        if is_set_for_pytest {
            Self::Pytest
        } else if files.has("manage.py") {
            Self::Django
        } else if has_any(is_unittest_file) && !has_any(is_test_file) {
            Self::Unittest
        } else {
            Self::Pytest
        }
    }

    pub fn check(self, files: &Files, has_tests: bool) -> Check {
        let (id, arguments) = match self {
            Self::Django => ("django-test", "manage.py test"),
            Self::Unittest => ("unittest", "-m unittest"),
            Self::Pytest if has_tests => ("pytest", "-m pytest"),
            // Pytest exits with 5 when it finds no tests, which is no fault in a project that has none yet.
            Self::Pytest => (
                "pytest",
                "-m pytest || { code=$?; [ $code -eq 5 ] || exit $code; }",
            ),
        };
        // This one serves a profile whose own set-up makes no `.venv`.
        let other_python = if files.has("uv.lock") {
            "uv run --frozen python"
        } else {
            "python3"
        };
        let mut check = Check::of_tests(id, format!(".venv/bin/python {arguments}"));
        check.commands.push(format!("{other_python} {arguments}"));
        check
    }
}

/// The project as tox, nox or Hatch runs it, in an environment that only their settings describe.
pub fn managed(source: &str, files: &Files, pyproject: &Value) -> Option<Project> {
    let text = |path: &str| files.get(path).unwrap_or_default();
    let hatch = &pyproject["tool"]["hatch"]["envs"];
    let session = compiled!(r"(?m)^def (tests?|unit)\(").captures(text("noxfile.py"));
    let has_tox = text("tox.ini").contains("[testenv]")
        || pyproject["tool"]["tox"].is_object()
        || files.has("tox.toml");
    let (tool, install, run) = if has_tox {
        ("tox", "tox -e py --notest".into(), "tox -e py".into())
    } else if let Some(session) = session {
        let nox = format!("nox --session {} --force-python python3", &session[1]);
        (
            "nox",
            format!("{nox} --install-only"),
            format!("{nox} --reuse-existing-virtualenvs"),
        )
    } else if hatch["hatch-test"].is_object() {
        (
            "hatch",
            "hatch test --collect-only --quiet".into(),
            "hatch test".into(),
        )
    } else if !hatch["default"]["scripts"]["test"].is_null() {
        (
            "hatch",
            "hatch run python --version".into(),
            "hatch run test".into(),
        )
    } else {
        return None;
    };
    let setup = vec![
        fetch_tool(tool)?,
        SetupCommand::new(install, "make the environment for the tests"),
    ];
    Some(Project::new(
        source,
        setup,
        vec![Check::of_tests(&format!("{tool}-test"), run)],
    ))
}
