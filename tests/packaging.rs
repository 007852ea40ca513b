//! The code, the two actions, their examples, the image and the manual say the same things.

use std::collections::BTreeSet;

use galley::contract::Document;
use galley::task::Outcome;
use regex::Regex;
use serde_json::{Value, json};

const MANUAL: &str = include_str!("../docs/action.md");

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn yaml(path: &str) -> Value {
    serde_saphyr::from_str(&read(path)).unwrap()
}

fn keys(map: &Value) -> BTreeSet<&str> {
    map.as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

/// The paths of the files in these places whose names end in `ending`.
fn files(places: &[&str], ending: &str) -> Vec<String> {
    let entries = places.iter().flat_map(walkdir::WalkDir::new);
    entries
        .map(|entry| entry.unwrap().path().display().to_string())
        .filter(|it| it.ends_with(ending))
        .collect()
}

/// The code blocks in `language` on one page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let block = Regex::new(&format!(r"(?s)```{language}\n(.*?)```")).unwrap();
    block
        .captures_iter(&read(page))
        .map(|found| found[1].to_owned())
        .collect()
}

/// The cells of the table under one of the manual's headings, for each row that starts with code.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let section = MANUAL
        .split("\n## ")
        .find(|it| it.lines().next() == Some(heading))
        .unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        row.split('|')
            .skip(1)
            .map(|cell| cell.trim().trim_matches('`'))
            .collect()
    })
    .collect()
}

#[test]
fn the_native_action_passes_on_the_inputs_and_outputs_of_the_container_action() {
    let (container, native) = (yaml("action.yml"), yaml("native/action.yml"));
    assert_eq!(native["inputs"], container["inputs"]);

    let step = native["runs"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["id"] == "galley")
        .unwrap();
    let variable = |name: &str| {
        (
            format!("INPUT_{}", name.to_uppercase()),
            format!("${{{{ inputs.{name} }}}}"),
        )
    };
    assert_eq!(
        step["env"],
        keys(&container["inputs"])
            .into_iter()
            .map(variable)
            .collect::<Value>()
    );

    let mut outputs = container["outputs"].clone();
    for (name, output) in outputs.as_object_mut().unwrap() {
        output["value"] = json!(format!("${{{{ steps.galley.outputs.{name} }}}}"));
    }
    assert_eq!(native["outputs"], outputs);
}

#[test]
fn the_action_declares_exactly_the_inputs_that_the_code_reads() {
    let source: String = files(&["src/handlers", "src/agent/provider"], ".rs")
        .iter()
        .map(|it| read(it))
        .collect();
    let action = yaml("action.yml");
    let declared = keys(&action["inputs"]);
    for found in Regex::new(r#"\b(?:input|secret)\("(\w+)"\)"#)
        .unwrap()
        .captures_iter(&source)
    {
        assert!(
            declared.contains(&found[1]),
            "{} is not declared",
            &found[1]
        );
    }
    for name in declared {
        assert!(
            source.to_lowercase().contains(&format!("\"{name}\"")),
            "{name} is not read"
        );
    }
}

#[test]
fn the_readmes_workflow_is_a_part_of_the_example() {
    let short: Value = serde_saphyr::from_str(&blocks("README.md", "yaml")[0]).unwrap();
    let full = yaml("examples/workflow.yml");
    let [job, full_job] = [&short, &full].map(|it| &it["jobs"]["galley"]);
    assert_eq!(
        [&job["permissions"], &job["steps"][1]["uses"]],
        [&full_job["permissions"], &full_job["steps"][1]["uses"]]
    );
    let action = yaml("action.yml");
    assert!(keys(&job["steps"][1]["with"]).is_subset(&keys(&action["inputs"])));
    assert!(job["if"].as_str().unwrap().contains(&format!(
        "'{}'",
        action["inputs"]["label"]["default"].as_str().unwrap()
    )));
    for (event, filter) in short["on"].as_object().unwrap() {
        assert_eq!(filter["types"][0], full["on"][event]["types"][0]);
    }
}

#[test]
fn every_example_on_a_page_loads() {
    let (action, mut loaded) = (yaml("action.yml"), 0);
    for page in files(
        &[
            "README.md",
            "SECURITY.md",
            "CONTRIBUTING.md",
            "docs",
            "plugins",
        ],
        ".md",
    ) {
        for (language, name) in [("ya?ml", "example.yaml"), ("markdown", "example.md")] {
            for text in blocks(&page, language) {
                let value: Value = serde_saphyr::from_str(&text).unwrap_or_default();
                if let Some(inputs) = value.get("with") {
                    assert!(keys(inputs).is_subset(&keys(&action["inputs"])), "{page}");
                // The README's workflow and the eval case have tests of their own.
                } else if !matches!(
                    (page.as_str(), text.split(':').next()),
                    ("README.md", Some("on")) | ("docs/evals.md", Some("about"))
                ) {
                    Document::read(name, &text)
                        .unwrap_or_else(|problem| panic!("{page}: {problem}"));
                    loaded += 1;
                }
            }
        }
    }
    assert!(loaded > 0);
}

#[test]
fn galleys_own_profiles_and_issue_form_are_current() {
    for path in [".galley/quality.yaml", ".galley/environment.yaml"] {
        Document::read(path, &read(path)).unwrap();
    }
    assert_eq!(
        read(".github/ISSUE_TEMPLATE/galley.yml"),
        read("examples/issue-form.yml")
    );
}

#[test]
fn the_manual_lists_every_input_and_output() {
    let action = yaml("action.yml");
    for (heading, key) in [("Inputs", "inputs"), ("Outputs", "outputs")] {
        assert_eq!(
            table(heading)
                .iter()
                .map(|row| row[0])
                .collect::<BTreeSet<_>>(),
            keys(&action[key])
        );
    }
}

#[test]
fn the_manual_gives_outcomes_their_exit_codes_and_lists_every_label() {
    let rows = table("Outcomes");
    for row in &rows {
        let outcome: Outcome = serde_json::from_value(json!(row[0])).unwrap();
        assert_eq!(row[1], outcome.exit_code().to_string(), "{}", row[0]);
    }
    for label in galley::report::LABELS {
        assert!(MANUAL.contains(&format!("`{label}`")), "{label}");
    }
    assert!(!rows.is_empty());
}

#[test]
fn the_examples_differ_only_in_the_action_that_they_use() {
    let native = yaml("examples/workflow-native.yml").to_string();
    assert_eq!(
        native.replace("/galley/native@", "/galley@"),
        yaml("examples/workflow.yml").to_string()
    );
}

#[test]
fn the_examples_use_real_inputs_outlast_a_run_and_queue_nothing() {
    let action = yaml("action.yml");
    for workflow in ["examples/workflow.yml", "examples/workflow-matrix.yml"].map(yaml) {
        for job in workflow["jobs"].as_object().unwrap().values() {
            let step = job["steps"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["id"] == "galley")
                .unwrap();
            assert!(keys(&step["with"]).is_subset(&keys(&action["inputs"])));
            assert!(
                job.get("concurrency")
                    .or(workflow.get("concurrency"))
                    .is_none()
            );
        }
        let minutes = workflow["jobs"]["galley"]["timeout-minutes"]
            .as_u64()
            .unwrap();
        assert!(minutes > galley::contract::Limits::default().run_minutes);
    }
}

#[test]
fn the_manual_lists_the_commands_that_help_does() {
    let (manual, help) = (read("docs/commands.md"), galley::report::answers::HELP);
    let commands: Vec<_> = help
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next())
        .collect();
    assert!(
        !commands.is_empty()
            && commands
                .iter()
                .all(|it| manual.contains(&format!("| `{it}` |")))
    );
}

#[test]
fn the_image_builds_with_the_rust_that_the_crate_asks_for() {
    let dockerfile = read("Dockerfile");
    let image = Regex::new(r"RUST_IMAGE=rust:([\d.]+)")
        .unwrap()
        .captures(&dockerfile)
        .unwrap();
    assert_eq!(&image[1], env!("CARGO_PKG_RUST_VERSION"));
}
