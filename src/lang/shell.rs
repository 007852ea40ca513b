//! Shell scripts, with Bats or ShellSpec.

use std::collections::BTreeSet;

use super::javascript::fetch_tool;
use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Folder, Project, quote};
use super::syntax::grammar::Grammar;
use super::words::{code_regex, split_path};
use crate::input::Problem;

pub struct Shell;

impl Language for Shell {
    fn extensions(&self) -> &'static [&'static str] {
        &["sh", "bash", "bats"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        None
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["*.bats", "*_test.sh", "*_spec.sh", "**/.shellspec"]
    }

    fn test_file_extensions(&self) -> &'static [&'static str] {
        &["bats"]
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"^(skip|Skip|Pending|xIt|startSkipping)\b")),
            Marker::new(Focus, Tests, code_regex!(r"^fIt\b")),
            Marker::new(Suppression, Anywhere, code_regex!(r"#\s*shellcheck disable")),
            Marker::new(TestDetection, Source, code_regex!(r"\b(BATS|SHELLSPEC)_\w")),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        RunnerSettings {
            files: code_regex!(r"(^|/)(\.shellspec|\.shellcheckrc|setup_suite\.bash)$"),
            in_manifests: None,
        }
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: ".shellspec",
            locks: &[],
            unlocked: &[],
            read: &[],
        }
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let files = folder.files;
        if folder.has_checks {
            return Ok(None);
        }
        if files.has(".shellspec") {
            let tests = Check::of_tests("shellspec-test", "shellspec".into());
            return Ok(Some(Project::new(".shellspec", Vec::new(), vec![tests])));
        }
        let suites = files.paths.iter().filter(|path| path.ends_with(".bats"));
        let folders: BTreeSet<_> = suites.map(|path| split_path(path).0).collect();
        // Deeper folders hold fixtures, or Bats's own libraries.
        let Some(depth) = folders
            .iter()
            .map(|folder| folder.matches('/').count())
            .min()
        else {
            return Ok(None);
        };
        let outermost = folders
            .iter()
            .filter(|folder| folder.matches('/').count() == depth);
        let arguments: String = outermost
            .map(|folder| format!(" {}", quote(&format!("./{folder}"))))
            .collect();
        let tests = Check::of_tests("bats-test", format!("bats{arguments}"));
        let setup = Vec::from_iter(fetch_tool("bats", "", files));
        Ok(Some(Project::new("the Bats files", setup, vec![tests])))
    }
}
