//! Ruby, with Bundler, RSpec, Minitest and Rake.

use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Files, Folder, Project, SetupCommand};
use super::syntax::grammar::Grammar;
use super::words::code_regex;
use crate::input::Problem;

/// Gems go to the user's own folder, where Ruby looks for them besides those that the machine has.
pub const BUNDLE_INSTALL: &str =
    r#"bundle check || GEM_HOME="$(ruby -e 'print Gem.user_dir')" bundle install"#;

pub struct Ruby;

impl Language for Ruby {
    fn extensions(&self) -> &'static [&'static str] {
        &["rb"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        None
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &[
            "*_spec.rb",
            "*_test.rb",
            "test_*.rb",
            "**/spec/**/*.rb",
            "**/spec/fixtures",
            "**/.rspec",
        ]
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"^(skip|pending|omit|pend|xit|xdescribe|xcontext|xspecify)\b")),
            Marker::new(Retry, Tests, code_regex!(r"^(it|describe|context)\b.*\bretry: [1-9]")),
            Marker::new(Focus, Tests, code_regex!(r"^f(it|describe|context)\b|:focus\b|\bfocus: true")),
            Marker::new(Stub, Source, code_regex!(r"^raise NotImplementedError\b")),
            Marker::new(Suppression, Anywhere, code_regex!(r"#\s*((rubocop|standard):(disable|todo)|:nocov:)")),
            Marker::new(EqualityOverride, Code, code_regex!(r"^def (==|eql\?)")),
            Marker::new(EarlyExit, Code, code_regex!(r"^exit!?(\(0\)| 0)?$")),
            Marker::new(TestDetection, Source, code_regex!(r"defined\?\((RSpec|Minitest)|\benv\.test\?")),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        RunnerSettings {
            files: code_regex!(r"(^|/)(\.rspec|\.rubocop[^/]*\.yml|\.simplecov)$"),
            in_manifests: Some((
                code_regex!(r"(^|/)Rakefile$"),
                code_regex!(r"\.(test_files|pattern|exclude_pattern)\b"),
            )),
        }
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "Gemfile",
            locks: &[("Gemfile.lock", &["Gemfile"])],
            unlocked: &[],
            read: &[],
        }
    }

    fn is_manifest(&self, path: &str) -> bool {
        path.ends_with(".gemspec") || self.manifests().contains(path)
    }

    /// Many a project in another language has a Gemfile for its web site, so it takes tests too.
    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let files = folder.files;
        let Some(source) = files.first_of(&["Gemfile", "Rakefile"]) else {
            return Ok(None);
        };
        let has_bundle = source == "Gemfile";
        let bundle = if has_bundle { "bundle exec " } else { "" };
        let mut checks = Vec::new();
        if has_ruby_in(files, "spec/", "_spec.rb") {
            checks.push(Check::of_tests("rspec-test", format!("{bundle}rspec")));
        }
        if has_ruby_in(files, "test/", ".rb") {
            checks.push(Check::of_tests(
                "ruby-test",
                format!("{bundle}{}", test_command(files)),
            ));
        }
        let setup =
            has_bundle.then(|| SetupCommand::new(BUNDLE_INSTALL.into(), "install dependencies"));
        Ok((!checks.is_empty()).then(|| Project::new(source, Vec::from_iter(setup), checks)))
    }
}

fn has_ruby_in(files: &Files, folder: &str, ending: &str) -> bool {
    files
        .paths
        .iter()
        .any(|path| path.starts_with(folder) && path.ends_with(ending))
}

fn test_command(files: &Files) -> &'static str {
    if files.has("config/application.rb") {
        "rails test"
    } else if files.has("Rakefile") {
        "rake test"
    } else {
        r#"ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'"#
    }
}
