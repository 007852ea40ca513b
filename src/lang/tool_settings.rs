//! Tells what configures a project's tools from what makes up its product, by file and, within a manifest, by line.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::registry::LANGUAGES;
use super::words::{code_regex, split_path};

/// Whether a file is named like the settings of a linter, a runner or another tool.
pub fn is_tool_settings(path: &str) -> bool {
    let settings = code_regex!(concat!(
        r"^\.|\.(config|conf)\.\w+$|\.(cfg|ini|neon|xml\.dist)$|^(noxfile\.py|phpunit\.xml)$",
        r"|(?i:lint|baseline|threshold|budget|coverage|suppression).*\.(json\w?|toml|txt|xml|ya?ml)$",
        r"|^(tsconfig.*|jsconfig|pyrightconfig|biome|deny|_?typos|rustfmt)\.(jsonc?|toml)$",
    ));
    let mut of_runners = LANGUAGES.iter().map(|language| language.runner_settings());
    settings.is_match(split_path(path).1)
        || of_runners.any(|settings| settings.files.is_match(path))
}

/// The numbers of the lines of a manifest that configure tools, and not the package or its dependencies.
pub fn tool_lines(path: &str, text: &str) -> BTreeSet<u32> {
    let (_, name) = split_path(path);
    let first_key = text.lines().find(|line| line.trim_start().starts_with('"'));
    let key_indent = first_key.and_then(|line| line.find('"'));
    let mut numbers = BTreeSet::new();
    let mut is_for_tools = false;
    for (line, number) in text.lines().zip(1..) {
        let heading = code_regex!(r"^\[+([\w.:\x22 -]+)\]+\s*(#.*)?$").captures(line);
        if name == "package.json" && line.find('"') == key_indent {
            is_for_tools = line.split('"').nth(1).is_some_and(is_npm_tool_key);
        } else if let Some(heading) = heading {
            is_for_tools = is_tool_table(name, &heading[1]);
        } else if matches!(name, "pom.xml" | "build.gradle" | "build.gradle.kts") {
            let limit = code_regex!(
                r"(?i)minimum|maximum|max\w*(warn|viol|err)|fail\w*|skip|exclude|werror"
            );
            is_for_tools = limit.is_match(line);
        }
        if is_for_tools {
            numbers.insert(number);
        }
    }
    numbers
}

/// A `package.json` that is written on one line, with the tools' settings of its `old` version, if those differ.
pub fn with_old_tool_keys(old: &str, new: &str) -> Option<String> {
    let old: Map<String, Value> = serde_json::from_str(old).ok()?;
    let new: Map<String, Value> = serde_json::from_str(new).ok()?;
    let mut mixed = new.clone();
    mixed.retain(|key, _| !is_npm_tool_key(key));
    mixed.extend(old.into_iter().filter(|(key, _)| is_npm_tool_key(key)));
    (mixed != new).then(|| Value::Object(mixed).to_string())
}

fn is_npm_tool_key(key: &str) -> bool {
    let of_package = code_regex!(concat!(
        r"(?i)dependencies|^(name|version|description|keywords|homepage|bugs|licenses?|authors?|contributors",
        r"|maintainers|funding|repository|files|main|module|browser|bin|man|type|types\w*|typings|exports|imports",
        r"|sideEffects|engines|os|cpu|private|publishConfig|workspaces|overrides|resolutions|pnpm|packageManager)$",
    ));
    !of_package.is_match(key)
}

fn is_tool_table(manifest: &str, table: &str) -> bool {
    let of_package = code_regex!(concat!(
        r"^tool\.(poetry|setuptools\w*|flit|uv|maturin|scikit-build|pdm|hatch\.(build|version|metadata))\b",
        r"|^(metadata|options|bdist_wheel)\b",
    ));
    match manifest {
        "pyproject.toml" => table.starts_with("tool.") && !of_package.is_match(table),
        "setup.cfg" => !of_package.is_match(table),
        "Cargo.toml" => table.split('.').any(|part| part == "lints"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifests_dependencies_are_not_its_tools_settings() {
        let python = "[project]\ndependencies = []\n[tool.coverage.report]\nfail_under = 9\n[tool.uv]\na = 1\n";
        assert_eq!(tool_lines("pyproject.toml", python), [3, 4].into());
        let npm = "{\n  \"dependencies\": {\n    \"jest\": \"1\"\n  },\n  \"c8\": {\n    \"lines\": 9\n  }\n}";
        assert_eq!(tool_lines("a/package.json", npm), [5, 6, 7, 8].into());
        assert_eq!(
            with_old_tool_keys(r#"{"c8":9,"version":"1"}"#, r#"{"version":"2"}"#)
                .map(|text| text.len()),
            Some(r#"{"c8":9,"version":"2"}"#.len())
        );
    }
}
