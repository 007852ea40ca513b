//! C and C++, with CMake, Meson or Autotools. A plain Makefile is read here too, whatever it builds.

use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Files, Folder, MAKEFILES, Makefile, Project, SetupCommand};
use super::syntax::grammar::Grammar;
use super::words::code_regex;
use crate::input::Problem;
use crate::text::compiled;

const CMAKE: &str = "CMakeLists.txt";
/// A folder that no project is likely to have among its files.
const BUILD: &str = "build-galley";
const TEST_TARGETS: [&str; 3] = ["test", "tests", "check"];

pub struct C;

impl Language for C {
    fn extensions(&self) -> &'static [&'static str] {
        &["c", "h", "cc", "cpp", "cxx", "hh", "hpp"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        None
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &[
            "*_test.c",
            "*_test.cc",
            "*_test.cpp",
            "*_unittest.cc",
            "test_*.c",
            "test_*.cpp",
            "test.c",
            "tests.c",
        ]
    }

    /// CTest names a test as its project pleases.
    fn test_file_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"\bDISABLED_\w|\b(GTEST_SKIP|TEST_IGNORE\w*|SKIP)\(")),
            Marker::new(Suppression, Anywhere, code_regex!(r"\bNOLINT|^#\s*pragma .*(diagnostic ignored|warning\s*\(disable)|\bLCOV_EXCL")),
            Marker::new(EarlyExit, Tests, code_regex!(r"\b_?exit\((0|EXIT_SUCCESS)\)")),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        let manifests = code_regex!(r"(^|/)(CMakeLists\.txt|meson\.build)$");
        RunnerSettings {
            files: code_regex!(r"(^|/)(CTestCustom\.cmake|\.clang-tidy)$"),
            in_manifests: Some((
                manifests,
                code_regex!(r"\b(DISABLED|WILL_FAIL|SKIP_RETURN_CODE|should_fail)\b"),
            )),
        }
    }

    /// These files describe the build, which runs on every tree anyway, and nearly every folder has one.
    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: CMAKE,
            locks: &[],
            unlocked: &[],
            read: &[CMAKE, "GNUmakefile", "makefile", "Makefile"],
        }
    }

    /// Projects in other languages have these files too, for their extensions or as a list of tasks.
    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let files = folder.files;
        if folder.has_checks {
            return Ok(None);
        }
        let cmake_text = files.get(CMAKE).unwrap_or_default();
        let cmake_has_tests =
            compiled!(r"(?i)enable_testing|include *\( *CTest|add_subdirectory *\( *test")
                .is_match(cmake_text);
        let make = || make(files);
        Ok(if cmake_has_tests {
            Some(cmake(cmake_text))
        } else {
            make().or_else(|| meson(files)).or_else(|| autotools(files))
        })
    }
}

/// Configuring may download, so set-up does it first. It is done again on each tree, since it may list the sources.
fn configured(source: &str, configure: &str, build: &str, tests: Check) -> Project {
    let setup = SetupCommand::new(configure.into(), "configure the build");
    let build = Check::new("build", vec![format!("{configure} && {build}")], None);
    Project::new(source, vec![setup], vec![build, tests])
}

fn cmake(text: &str) -> Project {
    let option = compiled!(
        r"(?i)option *\(\s*((?:[A-Z0-9]+_)*(?:BUILD|ENABLE|WITH)_?(?:UNIT_?)?TEST(?:S|ING)?|[A-Z0-9]+_TESTS?)\s"
    );
    let switches: String = option
        .captures_iter(text)
        .map(|found| format!(" -D{}=ON", &found[1]))
        .collect();
    let build = format!("cmake --build {BUILD} --parallel \"$(getconf _NPROCESSORS_ONLN)\"");
    let tests = Check::of_tests(
        "ctest",
        format!("ctest --test-dir {BUILD} --output-on-failure"),
    );
    configured(
        CMAKE,
        &format!("cmake -S . -B {BUILD}{switches}"),
        &build,
        tests,
    )
}

fn meson(files: &Files) -> Option<Project> {
    let source = files.first_of(&["meson.build"])?;
    let tests = Check::of_tests(
        "meson-test",
        format!("meson test -C {BUILD} --print-errorlogs"),
    );
    Some(configured(
        source,
        &format!("meson setup {BUILD}"),
        &format!("meson compile -C {BUILD}"),
        tests,
    ))
}

fn autotools(files: &Files) -> Option<Project> {
    let source = files.first_of(&["Makefile.am"])?;
    let configure = SetupCommand::new(
        "autoreconf --install && ./configure".into(),
        "configure the build",
    );
    Some(Project::new(
        source,
        vec![configure],
        vec![Check::of_tests("make-test", "make check".into())],
    ))
}

fn make(files: &Files) -> Option<Project> {
    let source = files.first_of(&MAKEFILES)?;
    let makefile = Makefile::in_folder(files, "");
    let target = TEST_TARGETS
        .into_iter()
        .find(|target| makefile.has(target))?;
    Some(Project::new(
        source,
        Vec::new(),
        vec![Check::of_tests("make-test", format!("make {target}"))],
    ))
}
