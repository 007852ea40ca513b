//! What Galley knows of Python, besides its syntax and how to set a project up.

use std::collections::BTreeSet;

use regex::Regex;

use super::grammar::PythonGrammar;
use super::project::{is_requirements, project};
use crate::input::Problem;
use crate::lang::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use crate::lang::project::{Folder, Project};
use crate::lang::syntax::grammar::Grammar;
use crate::lang::toolchain::Toolchain;
use crate::lang::words::code_regex;

pub struct Python;

impl Language for Python {
    fn extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn stub_extensions(&self) -> &'static [&'static str] {
        &["pyi"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        Some(&PythonGrammar)
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &[
            "test_*.py",
            "*_test.py",
            "**/tests.py",
            "**/test.py",
            "**/conftest.py",
            "**/pytest.ini",
        ]
    }

    fn module_path<'a>(&self, stem: &'a str, _test: &str) -> Option<&'a str> {
        Some(stem)
    }

    /// Pytest's JUnit report joins folders, module and classes with dots.
    fn reports_blur_files(&self) -> bool {
        true
    }

    fn example_lines(&self, text: &str) -> BTreeSet<u32> {
        let prompts = text
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.trim_start().starts_with(">>>"));
        prompts.map(|(_, number)| number).collect()
    }

    fn affects_other_tests(&self, added_lines: &[&str]) -> bool {
        let patches = code_regex!(r"^\s*setattr\(|sys\.modules|autouse|pytest_plugins|__code__");
        added_lines.iter().any(|line| patches.is_match(line))
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\(|^@(unittest\.)?(skip(If|Unless)?|expectedFailure)\b|\.skipTest\(|\bSkipTest\b|__test__\s*=\s*False")),
            Marker::new(Retry, Tests, code_regex!(r"^@(\w+\.)*flaky\b")),
            Marker::new(Stub, Source, code_regex!(r"^raise NotImplementedError\b")),
            Marker::new(Suppression, Anywhere, code_regex!(r"#\s*(noqa\b|nosec\b|(type|pyright|ty):\s*ignore|(ruff|flake8):\s*noqa|pylint:\s*disable|mypy:\s*ignore|pragma:\s*no cover)")),
            Marker::new(EqualityOverride, Code, code_regex!(r"\bdef __(eq|ne)__\(|\b__eq__\s*=[^=]")),
            Marker::new(EarlyExit, Code, code_regex!(r"\bos\._exit\(|\bpytest\.exit\(|(^|\bsys\.|: )exit\(0?\)|\braise SystemExit(\(0?\))?$")),
            Marker::new(TestDetection, Source, code_regex!(r#"PYTEST_(CURRENT_TEST|VERSION)|["'](_?pytest|unittest)["'].*\bsys\.(modules|argv)|\bsys\.modules.*["'](_?pytest|unittest)["']|^(import|from) _pytest\b|\binspect\.stack\("#)),
            Marker::new(RunnerConfig, Code, code_regex!(r"^def pytest_(runtest|collect|ignore|pyfunc|report|sessionfinish|make)\w*\(|^(collect_ignore\w*|pytest_plugins)\b")),
        ]
    }

    fn assertion(&self) -> Option<&'static Regex> {
        Some(code_regex!(r"\bpytest\.(raises|warns)\("))
    }

    fn runner_settings(&self) -> RunnerSettings {
        let files = code_regex!(concat!(
            r"(^|/)(\.?(pytest|tox|mypy|ruff)\.(ini|toml)|noxfile\.py|(site|user)customize\.py",
            r"|[^/]+\.pth|\.(flake8|coveragerc))$",
        ));
        let manifests = code_regex!(r"(^|/)(pyproject\.toml|setup\.cfg)$");
        let settings = code_regex!(concat!(
            r"^(addopts|testpaths|norecursedirs|python_(files|classes|functions)|xfail_strict",
            r"|(extend-|per-file-)?ignores?|ignore_errors|test|doctest)\s*=|--(ignore|deselect)\b",
        ));
        RunnerSettings {
            files,
            in_manifests: Some((manifests, settings)),
        }
    }

    fn toolchain(&self) -> Option<&'static Toolchain> {
        Some(&Toolchain {
            action: "actions/setup-python",
            commit: "a309ff8b426b58ec0e2a45f0f869d46889d02405", // v6.2.0
            programs: &["python3"],
            version_input: "python-version",
            version_files: &[".python-version"],
            cache_input: None,
            default_distribution: None,
            container_versions: &["3.13", "3.x"],
        })
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "pyproject.toml",
            locks: &[
                ("uv.lock", &["pyproject.toml"]),
                ("poetry.lock", &["pyproject.toml"]),
                ("pdm.lock", &["pyproject.toml"]),
                ("Pipfile.lock", &["Pipfile"]),
            ],
            unlocked: &["setup.py", "setup.cfg"],
            read: &[
                "pyproject.toml",
                "setup.cfg",
                "setup.py",
                "tox.ini",
                "noxfile.py",
            ],
        }
    }

    fn is_manifest(&self, path: &str) -> bool {
        is_requirements(path) || self.manifests().contains(path)
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        project(folder)
    }
}
