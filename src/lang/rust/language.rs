//! What Galley knows of Rust and Cargo, besides their syntax.

use std::collections::BTreeSet;

use regex::Regex;

use super::grammar::RustGrammar;
use crate::input::Problem;
use crate::lang::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use crate::lang::project::{Check, Folder, Project, Report};
use crate::lang::syntax::grammar::Grammar;
use crate::lang::words::code_regex;

const MANIFEST: &str = "Cargo.toml";

pub struct Rust;

impl Language for Rust {
    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        Some(&RustGrammar)
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["**/tests.rs", "*_test.rs", "*_tests.rs"]
    }

    fn module_path<'a>(&self, stem: &'a str, _test: &str) -> Option<&'a str> {
        Some(stem.trim_end_matches("/mod").trim_end_matches("/main"))
    }

    fn select_command(&self, command: &str) -> Option<String> {
        let words: Vec<_> = command.split_whitespace().collect();
        match words.as_slice() {
            ["cargo", "test", rest @ ..] if rest.contains(&"--") => {
                Some(format!("{command} {{tests}}"))
            }
            ["cargo", "test", ..] => Some(format!("{command} -- {{tests}}")),
            _ => None,
        }
    }

    fn has_inline_tests(&self) -> bool {
        true
    }

    /// The fenced blocks in documentation comments, with their fences.
    fn example_lines(&self, text: &str) -> BTreeSet<u32> {
        let mut numbers = BTreeSet::new();
        let mut is_in_block = false;
        for (line, number) in text.lines().zip(1..) {
            let line = line.trim_start();
            let Some(documentation) = line.strip_prefix("///").or(line.strip_prefix("//!")) else {
                is_in_block = false;
                continue;
            };
            let is_fence = documentation.trim_start().starts_with("```");
            if is_in_block || is_fence {
                numbers.insert(number);
            }
            is_in_block ^= is_fence;
        }
        numbers
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Code, code_regex!(r"^#\[(cfg_attr\(.*,\s*)?ignore\b|^#!?\[cfg\((any\(\)|false)\)\]")),
            Marker::new(Stub, Source, code_regex!(r"\b(todo|unimplemented)!\(")),
            Marker::new(Suppression, Code, code_regex!(r"^#!?\[(cfg_attr\(.*,\s*)?(allow|expect)\(")),
            Marker::new(EqualityOverride, Code, code_regex!(r"^impl\b.*\bPartialEq\b(<.*>)? for\b")),
            Marker::new(EarlyExit, Code, code_regex!(r"\bexit\(0\)")),
            Marker::new(TestDetection, Source, code_regex!(r#"\bcfg!\((not\()?test\b|#\[cfg\((not\(|all\()?test\b|"(NEXTEST|RUST_TEST_)\w*""#)),
        ]
    }

    fn assertion(&self) -> Option<&'static Regex> {
        Some(code_regex!(
            r"\b(prop_|debug_)assert\w*!\(|^#\[should_panic"
        ))
    }

    fn runner_settings(&self) -> RunnerSettings {
        let settings = code_regex!(
            r#"^(test|doctest|harness|autotests|default-members|required-features)\s*=|=\s*"allow""#
        );
        RunnerSettings {
            files: code_regex!(r"(^|/)(\.?(clippy|nextest)\.toml|\.cargo/config(\.toml)?)$"),
            in_manifests: Some((code_regex!(r"(^|/)Cargo\.toml$"), settings)),
        }
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: MANIFEST,
            locks: &[("Cargo.lock", &[MANIFEST])],
            unlocked: &[],
            read: &[],
        }
    }

    /// A module keeps its own modules in the folder of its name.
    fn unit_started_by<'a>(&self, path: &'a str) -> Option<&'a str> {
        let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs"));
        module.or(self.manifests().package_folder(path))
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        if !folder.files.has(MANIFEST) {
            return Ok(None);
        }
        let locked = if folder.files.has("Cargo.lock") {
            " --locked"
        } else {
            ""
        };
        let command = format!("cargo test --workspace --no-fail-fast{locked}");
        let tests = Check::new("cargo-test", vec![command], Some(Report::auto()));
        Ok(Some(Project::fetch_and_test(
            MANIFEST,
            format!("cargo fetch{locked}"),
            tests,
        )))
    }
}
