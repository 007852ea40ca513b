//! A Python project's set-up: a `.venv` made by uv, Poetry, PDM or pip.

use serde_json::Value;

use super::runner::{self, Runner, is_test_file, is_unittest_file};
use super::tools::{fetch_tool, virtual_environment};
use crate::input::Problem;
use crate::lang::project::{Files, Folder, Project, SetupCommand, quote, unreadable};
use crate::lang::words::split_path;

/// The files that show a folder to be a Python project, the most telling first.
const TELLING_FILES: &[&str] = &[
    "uv.lock",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "manage.py",
];
const TEST_GROUP_NAMES: [&str; 3] = ["test", "tests", "testing"];
const PIP: &str = ".venv/bin/python -m pip install --quiet";
const WHY_INSTALL: &str = "install the project and its test dependencies";

/// Beside another language's checks, it takes both a manifest and tests to make a project.
pub fn project(folder: &Folder) -> Result<Option<Project>, Problem> {
    let files = folder.files;
    let has_tests = files
        .paths
        .iter()
        .any(|path| is_test_file(path) || is_unittest_file(path));
    let has_code = files.paths.iter().any(|path| path.ends_with(".py"));
    let is_alone = !folder.has_checks
        && files
            .first_of(&["CMakeLists.txt", "meson.build", "Makefile.am"])
            .is_none();
    let source = match files.first_of(TELLING_FILES) {
        Some(file) if has_tests || (has_code && is_alone) => file,
        None if has_tests && is_alone => "the Python test files",
        _ => return Ok(None),
    };
    let pyproject = read_pyproject(files)?;
    let runner = Runner::of(files, &pyproject);
    let setup = if files.has("uv.lock") {
        uv_setup(&pyproject)
    } else if files.has("poetry.lock") || pyproject["tool"]["poetry"].is_object() {
        poetry_setup(files, &pyproject)
    } else if files.has("pdm.lock") || pyproject["tool"]["pdm"]["dev-dependencies"].is_object() {
        pdm_setup(&pyproject)
    } else if !declares_test_dependencies(files, &pyproject)?
        && let Some(managed) = runner::managed(source, files, &pyproject)
    {
        return Ok(Some(managed));
    } else {
        pip_setup(files, &pyproject)?
    };
    Ok(Some(Project::new(
        source,
        setup,
        vec![runner.check(files, has_tests)],
    )))
}

/// Whether `path` is named like one of pip's requirements files.
pub fn is_requirements(path: &str) -> bool {
    let (folder, name) = split_path(path);
    name.ends_with(".txt") && (name.contains("requirements") || folder.ends_with("requirements/"))
}

fn read_pyproject(files: &Files) -> Result<Value, Problem> {
    let text = files.get("pyproject.toml")?;
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.map(|before| before.matches('\n').count() + 1);
        unreadable("pyproject.toml", line, error.message())
    })
}

/// The extras or groups that hold what tests need: those named for tests, or else `dev`.
fn test_groups(exists: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let named: Vec<_> = TEST_GROUP_NAMES
        .into_iter()
        .filter(|name| exists(name))
        .collect();
    if named.is_empty() && exists("dev") {
        vec!["dev"]
    } else {
        named
    }
}

fn test_groups_in(tables: &[&Value]) -> Vec<&'static str> {
    test_groups(|name| tables.iter().any(|table| table.get(name).is_some()))
}

/// ` OPTION VALUE` for each of `values`.
fn repeated(option: &str, values: &[&str]) -> String {
    values
        .iter()
        .map(|value| format!(" {option} {}", quote(value)))
        .collect()
}

fn uv_setup(pyproject: &Value) -> Vec<SetupCommand> {
    let is_workspace = pyproject["tool"]["uv"]["workspace"].is_object();
    let members = if is_workspace { " --all-packages" } else { "" };
    let extras = repeated(
        "--extra",
        &test_groups_in(&[&pyproject["project"]["optional-dependencies"]]),
    );
    let groups = repeated(
        "--group",
        &test_groups_in(&[&pyproject["dependency-groups"]]),
    );
    let install = format!(
        "uv sync --frozen{members}{extras}{groups} && uv pip install --quiet --python .venv pytest"
    );
    let mut setup = Vec::from_iter(fetch_tool("uv"));
    setup.push(SetupCommand::new(install, WHY_INSTALL));
    setup
}

/// Poetry and PDM install into a `.venv` that is there already.
fn managed_install(tool: &str, arguments: &str) -> Vec<SetupCommand> {
    let mut setup = vec![virtual_environment()];
    setup.extend(fetch_tool(tool));
    let install = format!(". .venv/bin/activate && {tool} install{arguments} && {PIP} pytest");
    setup.push(SetupCommand::new(install, WHY_INSTALL));
    setup
}

fn pdm_setup(pyproject: &Value) -> Vec<SetupCommand> {
    let extras = test_groups_in(&[&pyproject["project"]["optional-dependencies"]]);
    managed_install("pdm", &repeated("--group", &extras))
}

fn poetry_setup(files: &Files, pyproject: &Value) -> Vec<SetupCommand> {
    let poetry = &pyproject["tool"]["poetry"];
    let groups = test_groups_in(&[&poetry["group"], &pyproject["dependency-groups"]]);
    let extras = test_groups_in(&[
        &poetry["extras"],
        &pyproject["project"]["optional-dependencies"],
    ]);
    // Poetry fails on an application, which has a name but no package that goes by it.
    let root = if is_poetry_package(files, pyproject) {
        ""
    } else {
        " --no-root"
    };
    let options = format!(
        "{root}{}{}",
        repeated("--with", &groups),
        repeated("--extras", &extras)
    );
    managed_install("poetry", &format!(" --no-interaction{options}"))
}

fn is_poetry_package(files: &Files, pyproject: &Value) -> bool {
    let poetry = &pyproject["tool"]["poetry"];
    let name = pyproject["project"]["name"]
        .as_str()
        .or(poetry["name"].as_str());
    let module = name
        .unwrap_or_default()
        .to_lowercase()
        .replace(['-', '.'], "_");
    let mut top_modules = files
        .paths
        .iter()
        .filter_map(|path| path.trim_start_matches("src/").split(['/', '.']).next());
    poetry["packages"].is_array() || top_modules.any(|top| top == module)
}

fn pip_setup(files: &Files, pyproject: &Value) -> Result<Vec<SetupCommand>, Problem> {
    let mut setup = vec![virtual_environment()];
    let groups = test_groups_in(&[&pyproject["dependency-groups"]]);
    if !groups.is_empty() {
        setup.push(SetupCommand::new(
            format!("{PIP} 'pip>=25.1'"),
            "dependency groups need it",
        ));
    }
    let mut install = PIP.to_owned();
    for word in pip_packages(files, pyproject)? {
        install += &format!(" {}", quote(&word));
    }
    install += &repeated("--group", &groups);
    install += &repeated("-r", &requirements_files(files));
    install += " pytest";
    setup.push(SetupCommand::new(install, WHY_INSTALL));
    Ok(setup)
}

/// Pip's arguments for the project itself, and for what its manifest says that tests need.
fn pip_packages(files: &Files, pyproject: &Value) -> Result<Vec<String>, Problem> {
    let project = &pyproject["project"];
    let extras = test_extras(files, pyproject)?;
    if is_installable(files, pyproject) {
        let target = if extras.is_empty() {
            ".".to_owned()
        } else {
            format!(".[{}]", extras.join(","))
        };
        return Ok(vec!["-e".into(), target]);
    }
    let of_extras = extras
        .iter()
        .map(|name| &project["optional-dependencies"][name]);
    let lists = of_extras
        .chain([&project["dependencies"]])
        .filter_map(Value::as_array);
    Ok(lists
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect())
}

fn test_extras(files: &Files, pyproject: &Value) -> Result<Vec<&'static str>, Problem> {
    let setuptools = [files.get("setup.cfg")?, files.get("setup.py")?].concat();
    Ok(test_groups(|name| {
        pyproject["project"]["optional-dependencies"]
            .get(name)
            .is_some()
            || has_setuptools_extra(&setuptools, name)
    }))
}

/// Whether an extra, a group or a requirements file says what the tests need.
fn declares_test_dependencies(files: &Files, pyproject: &Value) -> Result<bool, Problem> {
    let mut purposes = requirements_files(files).into_iter().map(purpose);
    Ok(!test_extras(files, pyproject)?.is_empty()
        || !test_groups_in(&[&pyproject["dependency-groups"]]).is_empty()
        || purposes.any(|purpose| !matches!(purpose.as_str(), "" | "base")))
}

fn has_setuptools_extra(setuptools: &str, name: &str) -> bool {
    let keys = [
        format!("\"{name}\":"),
        format!("'{name}':"),
        format!("\n{name} ="),
        format!("\n{name}="),
    ];
    setuptools.contains("extras_require") && keys.iter().any(|key| setuptools.contains(key))
}

/// An application often has a `[project]`, but no layout that could be installed.
fn is_installable(files: &Files, pyproject: &Value) -> bool {
    let has_src = files
        .paths
        .iter()
        .any(|path| path.starts_with("src/") && path.ends_with(".py"));
    pyproject["build-system"].is_object()
        || files.has("setup.py")
        || (pyproject["project"].is_object() && has_src)
}

/// The main requirements file, and those for tests.
fn requirements_files(files: &Files) -> Vec<&str> {
    let mut found: Vec<&str> = files.paths.iter().map(String::as_str).collect();
    found.retain(|path| is_requirements(path) && path.matches('/').count() <= 1);
    let mut wanted = test_groups(|name| found.iter().any(|path| purpose(path) == name));
    wanted.extend(["", "base"]);
    found.retain(|path| wanted.contains(&purpose(path).as_str()));
    found
}

/// The `dev` of `requirements-dev.txt` and `requirements/dev.txt`, or the `tests` of `tests/requirements.txt`.
fn purpose(requirements_path: &str) -> String {
    requirements_path
        .trim_end_matches(".txt")
        .replace("requirements", "")
        .replace(['-', '_', '.', '/'], "")
}
