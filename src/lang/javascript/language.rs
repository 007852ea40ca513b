//! What Galley knows of JavaScript and TypeScript, besides their syntax and how to set a project up.

use super::grammar::ScriptGrammar;
use super::project::{delegates_tests, project};
use crate::input::Problem;
use crate::lang::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use crate::lang::project::{Folder, Project};
use crate::lang::syntax::grammar::Grammar;
use crate::lang::toolchain::Toolchain;
use crate::lang::words::{code_regex, extension};

const EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte",
];
/// The last extensions are those of components, which hold markup too and are never tests.
const COMPONENT_EXTENSIONS: usize = 2;

pub struct JavaScript;

/// Whether `path` is that of a plain JavaScript or TypeScript file.
pub fn is_script(path: &str) -> bool {
    JavaScript.test_file_extensions().contains(&extension(path))
}

impl Language for JavaScript {
    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn grammar(&self, extension: &str) -> Option<&'static dyn Grammar> {
        match extension {
            "js" | "mjs" | "cjs" | "jsx" => Some(&ScriptGrammar::JavaScript),
            "ts" | "mts" | "cts" => Some(&ScriptGrammar::TypeScript),
            "tsx" => Some(&ScriptGrammar::Tsx),
            _ => None,
        }
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &[
            "**/__tests__",
            "**/__snapshots__",
            "**/__mocks__",
            "test.js",
            "*_test.ts",
            "ava.config.*",
            "playwright.config.*",
            "jest.config.*",
            "jest.setup.*",
            "vitest.config.*",
            "vitest.setup.*",
            "setupTests.*",
            ".mocharc.*",
        ]
    }

    fn test_file_extensions(&self) -> &'static [&'static str] {
        &EXTENSIONS[..EXTENSIONS.len() - COMPONENT_EXTENSIONS]
    }

    fn affects_other_tests(&self, added_lines: &[&str]) -> bool {
        let patches = code_regex!(r"globalThis|\.prototype\b");
        added_lines.iter().any(|line| patches.is_match(line))
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"\b(it|test|describe|suite|context|t|this)(\.\w+)?\.(skip|skipIf|todo|failing|fails)\b|^x(it|test|describe)\b|,\s*\{\s*(skip|todo):")),
            Marker::new(Retry, Tests, code_regex!(r"\b(this\.retries|retryTimes)\([^0]|^(it|test|describe)\b.*,\s*\{\s*retry:\s*[^0\s]")),
            Marker::new(Focus, Tests, code_regex!(r"\b(it|test|describe|suite|context)(\.\w+)?\.only\b|^f(it|describe)\(|,\s*\{\s*only:\s*true")),
            Marker::new(Stub, Source, code_regex!(r"(?i)\bthrow new \w*Error\(.(todo|unimplemented|not (yet )?implemented)")),
            Marker::new(Suppression, Anywhere, code_regex!(r"(//|/\*)\s*(eslint-disable|oxlint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore)")),
            Marker::new(EqualityOverride, Code, code_regex!(r"\basymmetricMatch\b|\baddEqualityTesters\(|\[Symbol\.toPrimitive\]|^valueOf\(\).*\{|\bassert\.\w+\s*=[^=]")),
            Marker::new(EarlyExit, Code, code_regex!(r"\bprocess\.(exit|reallyExit)\(0?\)|\bprocess\.exitCode\s*=\s*0")),
            Marker::new(TestDetection, Source, code_regex!(r#"\b(JEST_WORKER_ID|NODE_TEST_CONTEXT)\b|\benv\.VITEST|\b(NODE_ENV|MODE)\s*[!=]==?\s*["']test["']|\btypeof (jest|describe|vi)\b"#)),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        let files = code_regex!(concat!(
            r"(^|/)(\.npmrc|\.(mocharc|eslintrc|eslintignore)[^/]*",
            r"|(jest|vitest|eslint|playwright)\.(config|setup|workspace)\.\w+)$",
        ));
        let manifests = code_regex!(r"(^|/)(package\.json|tsconfig[^/]*\.json|vite\.config\.\w+)$");
        let settings = code_regex!(concat!(
            r#"^"((pre|post)?test(:[^"]*)?|lint|typecheck|test[A-Z]\w+|setupFiles\w*|moduleNameMapper|strict)"\s*:"#,
            r"|--ignore\b|\bpassWithNoTests\b",
        ));
        RunnerSettings {
            files,
            in_manifests: Some((manifests, settings)),
        }
    }

    /// `"name": ".."` in `package.json` is run by `npm run name`, or by `npm test`.
    fn runs_manifest_script(&self, command: &str, line: &str) -> bool {
        let Some((name, value)) = line
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\":"))
        else {
            return false;
        };
        // A dependency may share its name with a script, as `mocha` often does.
        if code_regex!(r#"^\s*"([~^<>=]*\s*\d[\w.*-]*|\*|latest)""#).is_match(value) {
            return false;
        }
        let words: Vec<_> = command
            .split(|letter: char| letter.is_whitespace() || "\"';&|()=".contains(letter))
            .filter(|word| !word.is_empty())
            .collect();
        words
            .windows(2)
            .any(|pair| pair == ["run", name] || (name == "test" && pair == ["npm", "test"]))
    }

    fn toolchain(&self) -> Option<&'static Toolchain> {
        Some(&Toolchain {
            action: "actions/setup-node",
            commit: "53b83947a5a98c8d113130e565377fae1a50d02f", // v6.3.0
            programs: &["npm", "npx"],
            version_input: "node-version",
            version_files: &[".nvmrc", ".node-version"],
            cache_input: Some("package-manager-cache"),
            default_distribution: None,
            container_versions: &["24", "24.x", "lts/*"],
        })
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "package.json",
            locks: &[
                ("package-lock.json", &["package.json"]),
                ("npm-shrinkwrap.json", &["package.json"]),
                ("pnpm-lock.yaml", &["package.json", "pnpm-workspace.yaml"]),
                ("yarn.lock", &["package.json"]),
                ("bun.lock", &["package.json"]),
                ("bun.lockb", &["package.json"]),
                ("deno.lock", &["deno.json", "deno.jsonc"]),
            ],
            unlocked: &[".npmrc", ".yarnrc.yml"],
            read: &["package.json", "deno.json", "deno.jsonc"],
        }
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        project(folder)
    }

    fn delegates_tests(&self, folder: &Folder) -> bool {
        delegates_tests(folder.files)
    }
}
