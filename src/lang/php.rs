//! PHP, with Composer, PHPUnit and Pest.

use serde_json::Value;

use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Folder, Project, unreadable};
use super::syntax::grammar::Grammar;
use super::words::code_regex;
use crate::input::Problem;

const MANIFEST: &str = "composer.json";

pub struct Php;

impl Language for Php {
    fn extensions(&self) -> &'static [&'static str] {
        &["php"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        None
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["*Test.php", "*.phpt", "phpunit*.xml", "phpunit*.dist"]
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"\bmarkTest(Skipped|Incomplete)\(|->(skip|todo)\(|\bexpectNotToPerformAssertions\(")),
            Marker::new(Suppression, Anywhere, code_regex!(r"@(phpstan-ignore|psalm-suppress|codeCoverageIgnore)|phpcs:(ignore|disable)")),
            Marker::new(EarlyExit, Code, code_regex!(r"^(exit|die)(\(0?\))?;")),
            Marker::new(TestDetection, Source, code_regex!(r"\bPHPUNIT_\w+|\brunningUnitTests\(")),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        RunnerSettings {
            files: code_regex!(r"(^|/)(phpunit|phpstan|psalm)[^/]*\.(xml|neon|dist)$"),
            in_manifests: None,
        }
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: MANIFEST,
            locks: &[("composer.lock", &[MANIFEST])],
            unlocked: &[],
            read: &[MANIFEST],
        }
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let files = folder.files;
        // A library of scripts or styles may have a manifest only to be listed for Composer.
        if !files.has(MANIFEST) || !files.paths.iter().any(|path| path.ends_with(".php")) {
            return Ok(None);
        }
        let composer: Value = serde_json::from_str(files.get(MANIFEST)?)
            .map_err(|error| unreadable(MANIFEST, Some(error.line()), &error.to_string()))?;
        let needs = |package: &str| composer["require-dev"].get(package).is_some();
        let has_settings = files
            .first_of(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"])
            .is_some();
        let command = if !composer["scripts"]["test"].is_null() {
            "composer test"
        } else if needs("pestphp/pest") {
            "vendor/bin/pest"
        } else if needs("symfony/phpunit-bridge") && !needs("phpunit/phpunit") {
            "vendor/bin/simple-phpunit"
        } else if has_settings {
            "vendor/bin/phpunit"
        } else if needs("phpunit/phpunit") {
            "vendor/bin/phpunit tests"
        } else {
            return Ok(None);
        };
        let install = "composer install --no-interaction --no-progress".into();
        Ok(Some(Project::fetch_and_test(
            MANIFEST,
            install,
            Check::of_tests("php-test", command.into()),
        )))
    }
}
