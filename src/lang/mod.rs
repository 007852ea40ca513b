//! All that Galley knows of programming languages, their tools and their tests. Nothing here does I/O.
//!
//! Each language is one implementation of [`Language`], listed in [`LANGUAGES`]. The rest of Galley asks through this
//! module, and names no language itself.

mod assertions;
mod c;
mod ci;
mod dependencies;
mod derived;
mod dotnet;
mod file_kind;
mod go;
mod java;
mod javascript;
mod language;
mod locks;
mod names;
mod php;
mod project;
mod python;
mod registry;
mod reports;
mod ruby;
mod rust;
mod shell;
mod snapshots;
mod syntax;
mod tool_settings;
mod toolchain;
mod words;

pub use assertions::{
    Assertion, Strength, assertions, checks_only_existence, count_escapes, literals, shallow_ending,
};
pub use ci::{Ci, CiJob, StepBody, goes_on_after_tests, is_galleys, is_unknown, statements};
pub use dependencies::{declares_dependencies, dependencies_in};
pub use derived::Derived;
pub use file_kind::{FileKind, is_compiled};
pub use javascript::is_script;
pub use language::{Language, Marker, MarkerKind, Place, RunnerSettings};
pub use locks::summarise_lock;
pub use names::counterparts::Counterparts;
pub use names::random::RandomNames;
pub use names::spelling::NamePattern;
pub use names::suite::{Found, LoadFailures, Suite, TestResult, TestStatus};
pub use names::test_name::{TestName, written_in};
pub use project::{Check, Env, Files, Project, REPORTS, Report, ReportFormat, SetupCommand, quote};
pub use registry::{
    LANGUAGES, default_test_paths, is_code, is_manifest, is_test_module, language_of,
    manifests_locked_by, select_command, unit_started_by,
};
pub use reports::{formats_in, read_report};
pub use snapshots::summarise_snapshot;
pub use syntax::by_indentation::has_titled_test;
pub use syntax::comments::is_comment_in_settings;
pub use syntax::cut::{Cut, cut};
pub use syntax::graft::{graft, without_tests};
pub use syntax::guarded::{GuardedAssertion, TrippedFile, trip_guarded_assertions};
pub use syntax::hollow::{HollowFile, hollow};
pub use syntax::idle::idle_checks;
pub use syntax::interface::{Interface, Signature, Token, interface};
pub use syntax::lines::{LineKind, inline_test_declarations, inline_test_lines, line_kinds};
pub use syntax::mutants::{MutableFile, Mutant, Mutation, find_mutants, with_switches};
pub use syntax::named_code::{NamedCode, named_code};
pub use syntax::parameters::{Parameter, parameters};
pub use syntax::parse::{MAX_SOURCE_BYTES, ParsedFile, has_grammar};
pub use syntax::rewriting::Filler;
pub use syntax::swallowed::swallows_every_assertion;
pub use tool_settings::{is_tool_settings, tool_lines, with_old_tool_keys};
pub use toolchain::Toolchain;
pub(crate) use words::code_regex;
pub use words::{assigned_name, has_word, split_path, without_formatting, words};
