//! The list of languages, and what follows from a file's name alone.

use super::c::C;
use super::dotnet::DotNet;
use super::go::Go;
use super::java::Java;
use super::javascript::JavaScript;
use super::language::Language;
use super::php::Php;
use super::python::Python;
use super::ruby::Ruby;
use super::rust::Rust;
use super::shell::Shell;
use super::words::{extension, split_path};

/// The languages, in the order in which their checks are derived. The last three have files in projects of every
/// kind, and mostly get a check only where no earlier language has one.
pub static LANGUAGES: [&dyn Language; 10] = [
    &Rust,
    &JavaScript,
    &Go,
    &Java,
    &Ruby,
    &Php,
    &DotNet,
    &Python,
    &C,
    &Shell,
];

/// The extensions of code that Galley knows no more about. It is read by its indentation, and gives no leads.
const OTHER_EXTENSIONS: &[&str] = &["ex", "exs", "lua", "scala", "swift", "zig"];

/// The default `test_paths` that belong to no one language.
const COMMON_TEST_PATHS: &[&str] = &[
    "**/tests",
    "**/test",
    "**/testdata",
    "*.test.*",
    "*.spec.*",
    "*.snap",
];

pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    let extension = extension(path);
    LANGUAGES.into_iter().find(|language| {
        language.extensions().contains(&extension)
            || language.stub_extensions().contains(&extension)
    })
}

/// Whether a file is code in any language, as opposed to data, settings or prose.
pub fn is_code(path: &str) -> bool {
    let extension = extension(path);
    let mut languages = LANGUAGES.into_iter();
    OTHER_EXTENSIONS.contains(&extension)
        || languages.any(|language| language.extensions().contains(&extension))
}

/// Whether a file is named like one that holds tests, rather than their helpers or settings.
pub fn is_test_module(path: &str) -> bool {
    let (_, name) = split_path(path);
    let mut infixes = [".test.", ".spec.", "_test."].into_iter();
    is_code(name) && (name.starts_with("test_") || infixes.any(|infix| name.contains(infix)))
}

pub fn test_file_extensions() -> impl Iterator<Item = &'static str> {
    LANGUAGES
        .into_iter()
        .flat_map(|language| language.test_file_extensions())
        .copied()
}

pub fn default_test_paths() -> Vec<String> {
    let of_languages = LANGUAGES
        .into_iter()
        .flat_map(|language| language.test_paths());
    let patterns = COMMON_TEST_PATHS.iter().chain(of_languages);
    patterns.map(|&pattern| pattern.to_owned()).collect()
}

/// Whether a change to `path` means that set-up has to run again.
pub fn is_manifest(path: &str) -> bool {
    LANGUAGES
        .into_iter()
        .any(|language| language.is_manifest(path))
}

/// The names of the manifests that the lock file `name` is made from. Any other file has none.
pub fn manifests_locked_by(name: &str) -> &'static [&'static str] {
    LANGUAGES
        .into_iter()
        .flat_map(|language| language.manifests().locks)
        .find(|(lock, _)| *lock == name)
        .map_or(&[], |(_, manifests)| manifests)
}

/// The folder, without its slash, that becomes a package or a module when the file `path` is added.
pub fn unit_started_by(path: &str) -> Option<&str> {
    LANGUAGES
        .into_iter()
        .find_map(|language| language.unit_started_by(path))
}

/// A check's `select`, if `command` is one plain call of a runner that can pick tests by name.
pub fn select_command(command: &str) -> Option<String> {
    if command.contains([';', '&', '|', '>', '#', '\n']) {
        return None;
    }
    LANGUAGES
        .into_iter()
        .find_map(|language| language.select_command(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_extension_belongs_to_two_languages() {
        let mut extensions = OTHER_EXTENSIONS.to_vec();
        for language in LANGUAGES {
            extensions.extend(language.extensions());
            extensions.extend(language.stub_extensions());
        }
        let listed = extensions.len();
        extensions.sort_unstable();
        extensions.dedup();
        assert_eq!(extensions.len(), listed);
    }

    #[test]
    fn every_pattern_compiles_and_spares_an_empty_line() {
        for language in LANGUAGES {
            for marker in language.markers() {
                assert!(!marker.pattern.is_match(""), "{}", marker.pattern);
            }
            assert!(!language.runner_settings().files.is_match(""));
            assert!(
                language
                    .assertion()
                    .is_none_or(|pattern| !pattern.is_match(""))
            );
            assert!(!language.affects_other_tests(&[""]));
        }
    }

    #[test]
    fn a_new_manifest_or_rust_module_starts_a_unit() {
        assert_eq!(unit_started_by("api/go.mod"), Some("api"));
        assert_eq!(unit_started_by("src/wrap/mod.rs"), Some("src/wrap"));
        assert_eq!(unit_started_by("src/wrap.rs"), Some("src/wrap"));
        assert_eq!(unit_started_by("web/my-package.json"), None);
        assert_eq!(unit_started_by("Cargo.toml"), None);
    }
}
