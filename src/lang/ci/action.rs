//! What a step that `uses` an action stands for.

use serde_json::Value;

use super::expression::text_of;
use super::naming::{is_listed, words_of};
use crate::lang::javascript::install_command;
use crate::lang::project::Files;

/// Words in the names of actions that keep caches, move results around or talk to a service.
const BESIDE_THE_POINT: &str = "artifact cache cancel ccache checkout codecov comment coverage coveralls harden \
    matcher matchers publish report reporter sccache sonarcloud summary upload";
/// Words in the names of actions that install a toolchain or a tool.
const INSTALLING: &str = "get install mise setup toolchain";
/// The programs that an installer's name can show the job to use.
const PROGRAMS: &str = "bun deno dotnet go hatch nox pdm pnpm poetry python tox uv";
/// The inputs in which a wrapping action, or another repository's workflow, takes a script.
const SCRIPT_INPUTS: [&str; 5] = [
    "run",
    "command",
    "coverageCommand",
    "test-command",
    "test_command",
];

pub enum Meaning {
    Nothing,
    /// It puts these programs on `PATH`.
    Provides(Vec<String>),
    Script(String),
    /// The job works on files from elsewhere.
    BringsFiles,
    Unknown,
}

/// `owner/name` of `owner/name@ref`, in lower case.
pub fn name_of(uses: &str) -> String {
    uses.split('@').next().unwrap_or_default().to_lowercase()
}

/// `files` are those of the folder that the action works in.
pub fn meaning(uses: &str, with: &Value, files: &Files) -> Meaning {
    let name = name_of(uses);
    let input = |key: &str| text_of(&with[key]).trim().to_owned();
    let is_on = |key: &str| !is_listed("false null", &input(key)) && !input(key).is_empty();
    match name.as_str() {
        "actions/download-artifact" => Meaning::BringsFiles,
        "actions/checkout" if is_on("repository") && is_on("path") => Meaning::BringsFiles,
        "actions-rs/cargo" | "clechasseur/rs-cargo" => {
            Meaning::Script(format!("cargo {} {}", input("command"), input("args")))
        }
        "actions-rs/clippy-check" => Meaning::Script(format!("cargo clippy {}", input("args"))),
        "actions-rust-lang/rustfmt" => Meaning::Script("cargo fmt --all --check".into()),
        "ruby/setup-ruby" | "ruby/setup-ruby-pkgs" if is_on("bundler-cache") => {
            Meaning::Script("bundle install".into())
        }
        "ramsey/composer-install" | "php-actions/composer" => Meaning::Script(composer(
            &input("dependency-versions"),
            &input("composer-options"),
        )),
        "php-actions/phpunit" => Meaning::Script("vendor/bin/phpunit".into()),
        "bahmutov/npm-install" if is_on("install-command") => {
            Meaning::Script(input("install-command"))
        }
        "bahmutov/npm-install" => Meaning::Script(install_command(files)),
        "pnpm/action-setup" if is_on("run_install") => Meaning::Script("pnpm install".into()),
        "borales/actions-yarn" => Meaning::Script(format!("yarn {}", input("cmd"))),
        "gradle/gradle-build-action" if is_on("arguments") => {
            Meaning::Script(format!("./gradlew {}", input("arguments")))
        }
        "taiki-e/install-action" => {
            let tools = if is_on("tool") {
                input("tool")
            } else {
                uses.rsplit('@').next().unwrap_or_default().into()
            };
            Meaning::Provides(
                tools
                    .split([',', '@'])
                    .map(|tool| tool.trim().to_owned())
                    .collect(),
            )
        }
        _ => of_other(&name, with),
    }
}

fn composer(versions: &str, options: &str) -> String {
    let verb = if versions == "highest" {
        "update"
    } else {
        "install"
    };
    format!("composer {verb} --no-interaction --no-progress {options}")
}

fn of_other(name: &str, with: &Value) -> Meaning {
    let (_, repository) = name.split_once('/').unwrap_or_default();
    let words = words_of(repository);
    let names = |list: &str| words.iter().any(|word| is_listed(list, word));
    let runs_here = names("xvfb retry headless codeclimate workflows");
    let script = SCRIPT_INPUTS.iter().find_map(|key| with[key].as_str());
    if let Some(script) = script.filter(|_| runs_here) {
        return Meaning::Script(script.to_owned());
    }
    if names("workflows") || name.starts_with('.') {
        return Meaning::Unknown;
    }
    if names(INSTALLING) {
        let mut programs = words_of(name);
        programs.retain(|word| is_listed(PROGRAMS, word));
        programs.extend(names("rust toolchain").then(|| "cargo".to_owned()));
        return Meaning::Provides(programs);
    }
    if names(BESIDE_THE_POINT) || name.starts_with("coverallsapp/") {
        Meaning::Nothing
    } else {
        Meaning::Unknown
    }
}
