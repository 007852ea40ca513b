//! The names of the packages that a manifest asks for.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::words::{extension, split_path};
use crate::text::compiled;

/// How one kind of manifest is read.
enum Reader {
    Json,
    Toml,
    /// Python code or INI text, with its `install_requires`.
    Setuptools,
    /// The pattern's groups, joined by colons, are a name.
    Pattern(&'static Regex),
}

pub fn declares_dependencies(path: &str) -> bool {
    reader_for(path).is_some()
}

/// The packages that the file at `path` names in `text`. A file that does not parse names none.
pub fn dependencies_in(path: &str, text: &str) -> BTreeSet<String> {
    let text = text.trim_start_matches('\u{feff}');
    let mut names = BTreeSet::new();
    match reader_for(path) {
        None => {}
        Some(Reader::Json) => find_lists(
            &serde_json::from_str(text).unwrap_or_default(),
            0,
            &mut names,
        ),
        Some(Reader::Toml) => find_lists(&toml::from_str(text).unwrap_or_default(), 0, &mut names),
        Some(Reader::Setuptools) => names.extend(install_requires(text)),
        Some(Reader::Pattern(pattern)) => {
            for captures in pattern.captures_iter(text) {
                let parts = captures.iter().skip(1).flatten();
                names.insert(Vec::from_iter(parts.map(|part| part.as_str())).join(":"));
            }
        }
    }
    names
}

fn reader_for(path: &str) -> Option<Reader> {
    let (folder, name) = split_path(path);
    let pattern = match (name, extension(name)) {
        ("package.json" | "composer.json", _) => return Some(Reader::Json),
        ("Cargo.toml" | "pyproject.toml" | "Pipfile", _) => return Some(Reader::Toml),
        (_, "txt" | "in") if name.contains("requirements") || folder.ends_with("requirements/") => {
            compiled!(r"(?m)^(?:-e +)?([A-Za-z0-9][A-Za-z0-9._+-]*(?:://[^ \r\n]+)?)")
        }
        ("go.mod", _) => compiled!(r"(?m)^(?:require)?[ \t]+([^ \t\r\n]+) +v[0-9][^ \r\n]*\r?$"),
        ("Gemfile", _) | (_, "gemspec") => {
            compiled!(r#"(?m)(?:^[ \t]*gem|_dependency)[ (]+["']([^"'\n]+)["']"#)
        }
        ("pom.xml", _) => {
            compiled!(r"<groupId>([^<]+)</groupId>[ \t\r\n]*<artifactId>([^<]+)</artifactId>")
        }
        ("build.gradle" | "build.gradle.kts" | "libs.versions.toml", _) => {
            compiled!(r#"["']([a-z][A-Za-z0-9._-]+):([A-Za-z][A-Za-z0-9._-]+)[:"']"#)
        }
        (_, "csproj" | "fsproj") => compiled!(r#"<PackageReference[^>]* Include="([^"]+)""#),
        ("setup.py" | "setup.cfg", _) => return Some(Reader::Setuptools),
        _ => return None,
    };
    Some(Reader::Pattern(pattern))
}

/// Looks through the tables of a manifest for those that list packages, such as `[target.x.dev-dependencies]`.
fn find_lists(value: &Value, depth: usize, names: &mut BTreeSet<String>) {
    const TABLES: [&str; 4] = ["require", "require-dev", "packages", "dev-packages"];
    for (key, inner) in value.as_object().into_iter().flatten() {
        let key = key.to_lowercase();
        if matches!(key.as_str(), "optional-dependencies" | "dependency-groups") {
            for group in inner
                .as_object()
                .into_iter()
                .flat_map(|groups| groups.values())
            {
                add_names(group, names);
            }
        } else if key.ends_with("dependencies")
            || key == "requires"
            || (depth == 0 && TABLES.contains(&key.as_str()))
        {
            add_names(inner, names);
        } else {
            find_lists(inner, depth + 1, names);
        }
    }
}

/// Adds the keys of a table, or the names in a list of Python requirements.
fn add_names(list: &Value, names: &mut BTreeSet<String>) {
    names.extend(
        list.as_object()
            .into_iter()
            .flat_map(|table| table.keys())
            .cloned(),
    );
    let requirements = list.as_array().into_iter().flatten();
    names.extend(
        requirements
            .filter_map(Value::as_str)
            .filter_map(name_in_requirement),
    );
}

fn install_requires(text: &str) -> Vec<String> {
    let in_python = compiled!(r#"install_requires *= *\[((?:[^\]"']|"[^"]*"|'[^']*')*)\]"#);
    let in_ini = compiled!(r"(?m)^install_requires *=(.*(?:\n[ \t].*)*)");
    let requirements: Vec<_> = if let Some(list) = in_python.captures(text) {
        let quoted = compiled!(r#""[^"]*"|'[^']*'"#).find_iter(list.extract::<1>().1[0]);
        quoted.map(|string| &string.as_str()[1..]).collect()
    } else {
        let list = in_ini.captures(text).map(|list| list.extract::<1>().1[0]);
        list.unwrap_or_default().lines().collect()
    };
    requirements
        .into_iter()
        .filter_map(name_in_requirement)
        .collect()
}

fn name_in_requirement(requirement: &str) -> Option<String> {
    let name = compiled!("^[A-Za-z0-9][A-Za-z0-9._-]*").find(requirement.trim());
    name.map(|name| name.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SAMPLES: [(&str, &str, &str); 11] = [
        (
            "web/package.json",
            "\u{feff}{\"devDependencies\": {\"@a/b\": \"1\"}, \"scripts\": {\"x\": \"y\"}}",
            "@a/b",
        ),
        (
            "Cargo.toml",
            "[dependencies]\nitoa = '1'\n[target.x.dev-dependencies.nix]\nversion = '1'",
            "itoa nix",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['six>=1']\n[dependency-groups]\ndev = ['pytest[x]']\n[tool.setuptools]\npackages = ['own']",
            "pytest six",
        ),
        (
            "requirements/dev.txt",
            "# old\r\n-r base.txt\r\nleft-pad==1\r\n",
            "left-pad",
        ),
        (
            "setup.py",
            "setup(name='a', install_requires=[\n 'six>=1', \"idna[x]\"], zip_safe='no')",
            "idna six",
        ),
        (
            "setup.cfg",
            "[options]\ninstall_requires =\n    six>=1\n    idna\nzip_safe = no\n",
            "idna six",
        ),
        (
            "go.mod",
            "module a\ngo 1.22\nrequire (\n\tb.io/c v1.0.0\n\td.io/e v1.0.0 // indirect\n)\n",
            "b.io/c",
        ),
        ("Gemfile", "source 'x'\n  gem \"rake\", '1'\n", "rake"),
        (
            "pom.xml",
            "<groupId>g</groupId>\n<artifactId>a</artifactId>",
            "g:a",
        ),
        (
            "build.gradle.kts",
            "implementation(\"com.g:lib:1.0\")",
            "com.g:lib",
        ),
        ("A.csproj", "<PackageReference Include=\"Moq\" />", "Moq"),
    ];

    #[test]
    fn each_kind_of_manifest_names_its_packages_and_nothing_else() {
        for (path, text, expected) in SAMPLES {
            assert_eq!(
                Vec::from_iter(dependencies_in(path, text)).join(" "),
                expected,
                "{path}"
            );
        }
        assert!(!declares_dependencies("notes.txt"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_manifest_that_is_cut_short_names_only_what_it_holds(sample in 0..SAMPLES.len(), length in 0..120usize) {
            let (path, text, _) = SAMPLES[sample];
            let text: String = text.chars().take(length).collect();
            for name in dependencies_in(path, &text) {
                prop_assert!(name.split(':').all(|part| text.contains(part)));
            }
        }
    }
}
