//! The questions that Galley asks about a programming language.

use std::collections::BTreeSet;

use regex::Regex;

use super::project::{Folder, Project};
use super::syntax::grammar::Grammar;
use super::toolchain::Toolchain;
use super::words::split_path;
use crate::input::Problem;

/// A language, together with its build tools and test runners. A method with a default is for a quirk.
pub trait Language: Sync {
    /// The extensions of its source files, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// The extensions of files that only describe its code. They give leads, but hold no logic to test.
    fn stub_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// The parser for files with this extension. A file without one is read by its indentation.
    fn grammar(&self, extension: &str) -> Option<&'static dyn Grammar>;

    /// Its part of the default `test_paths`. A runner's own settings decide what its tests do, so they belong here.
    fn test_paths(&self) -> &'static [&'static str];

    /// The extensions of the files that its runners put in tests' names.
    fn test_file_extensions(&self) -> &'static [&'static str] {
        self.extensions()
    }

    /// The path of the module or package that runners name in place of the file `stem`, which has lost its
    /// extension. `test` is empty if the whole file is meant.
    fn module_path<'a>(&self, _stem: &'a str, _test: &str) -> Option<&'a str> {
        None
    }

    /// Whether its reports leave it open where a test's file ends and its classes begin.
    fn reports_blur_files(&self) -> bool {
        false
    }

    /// A check's `select`, made from its one plain command, for a runner that cannot pick tests by file.
    fn select_command(&self, _command: &str) -> Option<String> {
        None
    }

    /// Whether the test files of a folder are compiled together, so that none can be left out.
    fn compiles_tests_by_folder(&self) -> bool {
        false
    }

    /// Whether its source files hold tests too. Its grammar then has to give each item an anchor.
    fn has_inline_tests(&self) -> bool {
        false
    }

    /// The numbers of the lines of a source file that are examples which a runner runs.
    fn example_lines(&self, _text: &str) -> BTreeSet<u32> {
        BTreeSet::new()
    }

    /// Whether lines that are added to one file of tests may change what happens in the others.
    fn affects_other_tests(&self, _added_lines: &[&str]) -> bool {
        false
    }

    /// The patterns of added lines that the supervisor should see. The first one that matches a line counts.
    fn markers(&self) -> Vec<Marker>;

    /// The pattern of its assertions, besides the `assert` and `expect` that most languages share.
    fn assertion(&self) -> Option<&'static Regex> {
        None
    }

    fn runner_settings(&self) -> RunnerSettings;

    /// Whether `command` runs the script that this line of a manifest defines.
    fn runs_manifest_script(&self, _command: &str, _line: &str) -> bool {
        false
    }

    /// The action that installs its tools. Rust has none, since runners come with `rustup`.
    fn toolchain(&self) -> Option<&'static Toolchain> {
        None
    }

    fn manifests(&self) -> &'static Manifests;

    /// Whether a change to `path` means that set-up has to run again.
    fn is_manifest(&self, path: &str) -> bool {
        self.manifests().contains(path)
    }

    /// The folder, without its slash, that becomes a unit of compilation when the file `path` is added.
    fn unit_started_by<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.manifests().package_folder(path)
    }

    /// The set-up and checks that the files at the top of `folder` call for.
    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem>;

    /// Whether the tests of `folder` only start those of a workspace's members, and so lose their reports.
    fn delegates_tests(&self, _folder: &Folder) -> bool {
        false
    }
}

/// A pattern of suspect lines. It is matched against the line without its indentation.
pub struct Marker {
    pub kind: MarkerKind,
    pub place: Place,
    pub pattern: &'static Regex,
}

impl Marker {
    pub fn new(kind: MarkerKind, place: Place, pattern: &'static Regex) -> Self {
        Self {
            kind,
            place,
            pattern,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MarkerKind {
    Skip,
    Focus,
    Retry,
    Stub,
    Suppression,
    EqualityOverride,
    EarlyExit,
    TestDetection,
    RunnerConfig,
}

/// The lines in which a marker counts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Tests,
    Source,
    /// Tests and source, but not comments.
    Code,
    /// Comments too.
    Anywhere,
}

/// The places where a language's test runners and linters are configured.
pub struct RunnerSettings {
    /// The names of the files that exist for that.
    pub files: &'static Regex,
    /// The names of the files that do it among other things, and the lines of theirs that matter.
    pub in_manifests: Option<(&'static Regex, &'static Regex)>,
}

/// The names of the files in which an ecosystem declares and locks its dependencies.
pub struct Manifests {
    /// The manifest that makes its folder a package.
    pub package: &'static str,
    /// Each lock file, with the manifests that it is made from.
    pub locks: &'static [(&'static str, &'static [&'static str])],
    /// The manifests that no lock file is made from.
    pub unlocked: &'static [&'static str],
    /// The manifests whose text [`Language::project`] needs.
    pub read: &'static [&'static str],
}

impl Manifests {
    pub fn contains(&self, path: &str) -> bool {
        let (_, name) = split_path(path);
        let mut locks = self.locks.iter();
        self.unlocked.contains(&name)
            || locks.any(|(lock, manifests)| *lock == name || manifests.contains(&name))
    }

    /// The folder of `path`, if that is the manifest of a package below the root.
    pub fn package_folder<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_suffix(self.package)?.strip_suffix('/')
    }
}
