//! The workflow steps that install toolchains: those of the repository's CI, then what its version files ask for.

use serde_json::{Value, json};

use super::ci::Job;
use crate::contract::{Files, Project};

struct Toolchain {
    /// The action, with the commit of a release.
    action: (&'static str, &'static str),
    programs: &'static [&'static str],
    /// The inputs that name a version are this, and this with `-file`.
    input: &'static str,
    version_files: &'static [&'static str],
    /// The input that would save a cache, which agents' work must not get into.
    cache_switch: Option<&'static str>,
}

const TOOLCHAINS: [Toolchain; 4] = [
    Toolchain {
        action: (
            "actions/setup-node",
            "53b83947a5a98c8d113130e565377fae1a50d02f",
        ), // v6.3.0
        programs: &["npm", "npx"],
        input: "node-version",
        version_files: &[".nvmrc", ".node-version"],
        cache_switch: Some("package-manager-cache"),
    },
    Toolchain {
        action: (
            "actions/setup-python",
            "a309ff8b426b58ec0e2a45f0f869d46889d02405",
        ), // v6.2.0
        programs: &["python3"],
        input: "python-version",
        version_files: &[".python-version"],
        cache_switch: None,
    },
    Toolchain {
        action: (
            "actions/setup-go",
            "4a3601121dd01d1626a1e23e37211e3254c1c06c",
        ), // v6.4.0
        programs: &["go"],
        input: "go-version",
        version_files: &["go.work", "go.mod"],
        cache_switch: Some("cache"),
    },
    Toolchain {
        action: (
            "actions/setup-java",
            "be666c2fcd27ec809703dec50e508c2fdc7f6654",
        ), // v5.2.0
        programs: &["mvn", "mvnw", "gradle", "gradlew"],
        input: "java-version",
        version_files: &[".java-version"],
        cache_switch: None,
    },
];

pub fn steps(
    files: &Files,
    projects: &[Project],
    job: &Job,
    notes: &mut Vec<String>,
) -> Vec<Value> {
    let action_of = |step: &Value| step["uses"].as_str().unwrap_or_default().to_lowercase();
    let mut steps = Vec::new();
    for toolchain in &TOOLCHAINS {
        let of_ci = job
            .steps
            .iter()
            .find(|step| action_of(step).starts_with(toolchain.action.0));
        steps.extend(toolchain.step(files, projects, of_ci.map(|step| &step["with"])));
    }
    // Runners come with stable Rust, and agents cannot install another.
    if ["rust-toolchain.toml", "rust-toolchain"]
        .iter()
        .any(|file| files.paths.contains(*file))
    {
        steps.push(json!({"run": "rustup toolchain install"}));
    }
    for step in &job.steps {
        let action = action_of(step);
        let is_known = TOOLCHAINS.iter().any(|it| action.starts_with(it.action.0));
        if action.contains("rust-toolchain") {
            let named = step["with"]["toolchain"]
                .as_str()
                .or(action.rsplit('@').next());
            if let Some(nightly) = named.filter(|it| it.starts_with("nightly")) {
                steps.push(json!({"run": format!("rustup default {}", shlex::try_quote(nightly).unwrap_or_default())}));
            }
        } else if !is_known {
            if action
                .rsplit_once('@')
                .is_some_and(|(_, version)| version.len() != 40)
            {
                notes.push(format!(
                    "`{action}` is carried over as it is. Pin it to a commit."
                ));
            }
            let mut step = step.clone();
            step.as_object_mut()
                .into_iter()
                .for_each(|it| it.retain(|_, value| *value != json!({})));
            steps.push(step);
        }
    }
    steps
}

/// The container has one version each of Node and Python, and sees nothing that a step installs.
pub fn fit_the_container(projects: &[Project], steps: &[Value]) -> bool {
    let lacking = ["cargo", "go", "mvn", "mvnw", "gradle", "gradlew"];
    let is_there = |step: &Value| {
        matches!(
            step["with"]["node-version"].as_str(),
            Some("24" | "24.x" | "lts/*")
        ) || matches!(
            step["with"]["python-version"].as_str(),
            Some("3.13" | "3.x")
        )
    };
    steps.iter().all(is_there)
        && !projects
            .iter()
            .any(|it| lacking.iter().any(|program| it.uses(program)))
}

impl Toolchain {
    fn step(&self, files: &Files, projects: &[Project], of_ci: Option<&Value>) -> Option<Value> {
        let (input, file_input) = (self.input, format!("{}-file", self.input));
        let users = projects
            .iter()
            .filter(|it| self.programs.iter().any(|program| it.uses(program)));
        let file = users
            .flat_map(|it| {
                self.version_files
                    .iter()
                    .flat_map(|name| [format!("{}{name}", it.folder()), name.to_string()])
            })
            .find(|path| files.paths.contains(path));
        let given = |key: &str| match &of_ci?[key] {
            Value::Null => None,
            value => {
                Some(json!({key: value.as_str().map_or_else(|| value.to_string(), String::from)}))
            }
        };
        let mut with = given(input)
            .or_else(|| given(&file_input))
            .or_else(|| Some(json!({&file_input: file?})))?;
        if input == "java-version" {
            let distribution = of_ci.and_then(|it| it["distribution"].as_str());
            with["distribution"] = distribution.unwrap_or("temurin").into();
        }
        if let Some(switch) = self.cache_switch {
            with[switch] = false.into();
        }
        Some(json!({"uses": format!("{}@{}", self.action.0, self.action.1), "with": with}))
    }
}
