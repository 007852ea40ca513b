//! Python projects: a `.venv` made by uv, Poetry or pip, and pytest, which also runs unittest's tests.

use serde_json::Value;

use super::{Project, REPORTS, check, first_of, quote, report, step, unreadable};
use crate::contract::manifest::{is_requirements, split};
use crate::contract::{Files, ReportFormat, SetupCommand};
use crate::input::Problem;

const MANIFESTS: &[&str] = &[
    "uv.lock",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
];
const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
const PIP: &str = ".venv/bin/python -m pip install --quiet";
/// The folder ignores itself, as uv's does.
const VENV: &str = "python3 -m venv .venv && echo '*' > .venv/.gitignore";

/// `is_alone` says that no other ecosystem has a check. Beside one, both a manifest and tests are needed.
pub fn project(files: &Files, is_alone: bool) -> Result<Option<Project>, Problem> {
    let test_file = files.paths.iter().find(|path| is_test(path));
    let has_code = files.paths.iter().any(|path| path.ends_with(".py"));
    let source = match (first_of(files, MANIFESTS), test_file) {
        (Some(manifest), Some(_)) => manifest,
        (Some(manifest), None) if is_alone && has_code => manifest,
        (None, Some(_)) if is_alone => "the Python test files",
        _ => return Ok(None),
    };
    let text = files.get("pyproject.toml")?;
    let pyproject: Value = toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| text.get(..span.start))
            .map(|before| before.matches('\n').count() + 1);
        unreadable("pyproject.toml", line, error.message())
    })?;

    let uses_uv = files.has("uv.lock");
    let setup = if uses_uv {
        uv(&pyproject)
    } else if files.has("poetry.lock") || pyproject["tool"]["poetry"].is_object() {
        poetry(files, &pyproject)
    } else {
        pip(files, &pyproject)?
    };
    let xml = format!("{REPORTS}/pytest.xml");
    // Pytest exits with 5 when it finds no tests, which is no fault in a project that has none yet.
    let no_tests = if test_file.is_none() {
        " || { code=$?; [ $code -eq 5 ] || exit $code; }"
    } else {
        ""
    };
    // The second serves a profile whose own set-up makes no `.venv`.
    let commands =
        [".venv/bin/python", if uses_uv { "uv run --frozen python" } else { "python3" }].map(|python| {
            format!(
                "{python} -m pytest --continue-on-collection-errors --maxfail=0 --junitxml={xml}{no_tests}"
            )
        });
    let checks = vec![check(
        "pytest",
        commands.into(),
        report(ReportFormat::Junit, Some(&xml)),
    )];
    Ok(Some(Project::new(source, setup, checks)))
}

fn is_test(path: &str) -> bool {
    split(path)
        .1
        .strip_suffix(".py")
        .is_some_and(|name| name.starts_with("test_") || name.ends_with("_test"))
}

/// The extras or groups that hold what tests need: those named for tests, or else `dev`.
fn for_tests(exists: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let named: Vec<_> = TEST_NAMES.into_iter().filter(|name| exists(name)).collect();
    if named.is_empty() && exists("dev") {
        vec!["dev"]
    } else {
        named
    }
}

fn test_keys(table: &Value) -> Vec<&'static str> {
    for_tests(|name| table.get(name).is_some())
}

fn options(option: &str, values: Vec<&str>) -> String {
    values
        .iter()
        .map(|value| format!(" {option} {}", quote(value)))
        .collect()
}

fn uv(pyproject: &Value) -> Vec<SetupCommand> {
    let members = if pyproject["tool"]["uv"]["workspace"].is_object() {
        " --all-packages"
    } else {
        ""
    };
    let extras = options(
        "--extra",
        test_keys(&pyproject["project"]["optional-dependencies"]),
    );
    let groups = options("--group", test_keys(&pyproject["dependency-groups"]));
    // `--inexact` leaves uv itself in place when it had to be installed into the environment.
    let sync = format!(
        "uv sync --frozen --inexact{members}{extras}{groups} && uv pip install --quiet --python .venv pytest"
    );
    vec![
        step(
            format!("command -v uv >/dev/null || {{ {VENV} && {PIP} uv; }}"),
            "install uv if it is missing",
        ),
        step(
            format!("export PATH=\"$PATH:$PWD/.venv/bin\" && {sync}"),
            "install the project and its test dependencies",
        ),
    ]
}

fn poetry(files: &Files, pyproject: &Value) -> Vec<SetupCommand> {
    let (project, poetry) = (&pyproject["project"], &pyproject["tool"]["poetry"]);
    let either = |a: &Value, b: &Value| for_tests(|name| a.get(name).or(b.get(name)).is_some());
    let groups = options(
        "--with",
        either(&poetry["group"], &pyproject["dependency-groups"]),
    );
    let extras = options(
        "--extras",
        either(&poetry["extras"], &project["optional-dependencies"]),
    );
    // Poetry fails on an application, which has a name but no package that goes by it.
    let name = project["name"]
        .as_str()
        .or(poetry["name"].as_str())
        .unwrap_or_default();
    let module = name.to_lowercase().replace(['-', '.'], "_");
    let is_module =
        |path: &String| path.trim_start_matches("src/").split(['/', '.']).next() == Some(&module);
    let root = if poetry["packages"].is_array() || files.paths.iter().any(is_module) {
        ""
    } else {
        " --no-root"
    };
    // In the project's environment, the locked versions would replace Poetry's own dependencies.
    let fetch =
        "python3 -m venv .venv/poetry && .venv/poetry/bin/python -m pip install --quiet poetry";
    let install = format!("poetry install --no-interaction{root}{groups}{extras} && {PIP} pytest");
    vec![
        step(VENV.into(), "create a virtual environment"),
        step(
            format!("command -v poetry >/dev/null || {{ {fetch}; }}"),
            "install Poetry if it is missing",
        ),
        step(
            format!(
                ". .venv/bin/activate && export PATH=\"$PATH:$PWD/.venv/poetry/bin\" && {install}"
            ),
            "install the project and its test dependencies",
        ),
    ]
}

fn pip(files: &Files, pyproject: &Value) -> Result<Vec<SetupCommand>, Problem> {
    let mut setup = vec![step(VENV.into(), "create a virtual environment")];
    let groups = test_keys(&pyproject["dependency-groups"]);
    if !groups.is_empty() {
        setup.push(step(
            format!("{PIP} 'pip>=25.1'"),
            "dependency groups need it",
        ));
    }
    let packages: String = packages(files, pyproject)?
        .iter()
        .map(|word| format!(" {}", quote(word)))
        .collect();
    let install = format!(
        "{PIP}{packages}{}{} pytest",
        options("--group", groups),
        options("-r", requirements(files))
    );
    setup.push(step(
        install,
        "install the project and its test dependencies",
    ));
    Ok(setup)
}

/// Pip's arguments for the project itself and for what its manifest says that tests need.
fn packages(files: &Files, pyproject: &Value) -> Result<Vec<String>, Problem> {
    let project = &pyproject["project"];
    let setuptools = [files.get("setup.cfg")?, files.get("setup.py")?].concat();
    let declared = setuptools
        .split_once("extras_require")
        .map(|_| setuptools.as_str())
        .unwrap_or_default();
    let extras = for_tests(|name| {
        let spellings = [
            format!("\"{name}\":"),
            format!("'{name}':"),
            format!("\n{name} ="),
            format!("\n{name}="),
        ];
        project["optional-dependencies"].get(name).is_some()
            || spellings.iter().any(|key| declared.contains(key))
    });

    // An application often has a `[project]` but no layout that could be installed.
    let has_src = files
        .paths
        .iter()
        .any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let is_built = pyproject["build-system"].is_object()
        || files.has("setup.py")
        || project.is_object() && has_src;
    if is_built {
        let extras = if extras.is_empty() {
            String::new()
        } else {
            format!("[{}]", extras.join(","))
        };
        return Ok(vec!["-e".into(), format!(".{extras}")]);
    }
    let lists = extras
        .iter()
        .map(|name| &project["optional-dependencies"][name])
        .chain([&project["dependencies"]]);
    Ok(lists
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect())
}

/// The main requirements file, and those for tests.
fn requirements(files: &Files) -> Vec<&str> {
    let found: Vec<_> = files
        .paths
        .iter()
        .filter(|path| is_requirements(path) && path.matches('/').count() <= 1)
        .collect();
    // What is left of `requirements-dev.txt`, `requirements/dev.txt` or `tests/requirements.txt`.
    let purpose = |path: &str| {
        path.trim_end_matches(".txt")
            .replace("requirements", "")
            .replace(['-', '_', '.', '/'], "")
    };
    let mut wanted = for_tests(|name| found.iter().any(|path| purpose(path) == name));
    wanted.extend(["", "base"]);
    found
        .into_iter()
        .map(String::as_str)
        .filter(|path| wanted.contains(&purpose(path).as_str()))
        .collect()
}
