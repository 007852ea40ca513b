//! C# and F#, with the `dotnet` tool.

use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Files, Folder, Project, quote};
use super::syntax::grammar::Grammar;
use super::words::{code_regex, extension};
use crate::input::Problem;

const SOLUTIONS: [&str; 2] = ["sln", "slnx"];
const PROJECTS: [&str; 2] = ["csproj", "fsproj"];

pub struct DotNet;

impl Language for DotNet {
    fn extensions(&self) -> &'static [&'static str] {
        &["cs", "fs"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        None
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &[
            "**/*.Tests",
            "**/*.Test",
            "**/*.UnitTests",
            "*Tests.cs",
            "*.runsettings",
        ]
    }

    /// Its runners name a test by its namespace and class.
    fn test_file_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"^\[(Ignore|Explicit)\b|\bSkip\s*=\s*\S|\bAssert\.(Ignore|Inconclusive|Skip)\(")),
            Marker::new(Retry, Tests, code_regex!(r"^\[(Test,\s*)?Retry(Fact|Theory)?\b")),
            Marker::new(Stub, Source, code_regex!(r"\bnew NotImplementedException\(")),
            Marker::new(Suppression, Anywhere, code_regex!(r"^#pragma warning disable|^\[(SuppressMessage|ExcludeFromCodeCoverage)")),
            Marker::new(EqualityOverride, Code, code_regex!(r"\boverride bool Equals\(")),
            Marker::new(EarlyExit, Code, code_regex!(r"\bEnvironment\.Exit\(0\)")),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        RunnerSettings {
            files: code_regex!(r"(\.runsettings|(^|/)xunit\.runner\.json)$"),
            in_manifests: Some((
                code_regex!(r"\.[cf]sproj$"),
                code_regex!(r"<IsTestProject>|<Compile Remove"),
            )),
        }
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "global.json",
            locks: &[],
            unlocked: &[
                "Directory.Packages.props",
                "Directory.Build.props",
                "packages.lock.json",
            ],
            read: &[],
        }
    }

    fn is_manifest(&self, path: &str) -> bool {
        let extension = extension(path);
        SOLUTIONS.contains(&extension)
            || PROJECTS.contains(&extension)
            || self.manifests().contains(path)
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let files = folder.files;
        // A solution may be for C++ alone.
        let has_projects = files
            .paths
            .iter()
            .any(|path| PROJECTS.contains(&extension(path)));
        let source = at_top(files, SOLUTIONS)
            .or(at_top(files, PROJECTS))
            .filter(|_| has_projects);
        Ok(source.map(|source| {
            let target = quote(&format!("./{source}"));
            let tests =
                Check::of_tests("dotnet-test", format!("dotnet test {target} --no-restore"));
            Project::fetch_and_test(source, format!("dotnet restore {target}"), tests)
        }))
    }
}

fn at_top<'a>(files: &'a Files, extensions: [&str; 2]) -> Option<&'a str> {
    let mut paths = files.paths.iter().map(String::as_str);
    paths.find(|path| !path.contains('/') && extensions.contains(&extension(path)))
}
