//! The two actions, their examples, the image and the manual say the same things.

use std::collections::BTreeSet;

use galley::state::Outcome;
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
    map.as_object().unwrap().keys().map(String::as_str).collect()
}

/// The cells of the table under one of the manual's headings, for each row that starts with code.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let section = MANUAL.split("\n## ").find(|it| it.lines().next() == Some(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect()).collect()
}

#[test]
fn the_native_action_passes_on_the_inputs_and_outputs_of_the_container_action() {
    let (container, native) = (yaml("action.yml"), yaml("native/action.yml"));
    assert_eq!(native["inputs"], container["inputs"]);

    let step = native["runs"]["steps"].as_array().unwrap().iter().find(|it| it["id"] == "galley").unwrap();
    let variable =
        |name: &str| (format!("INPUT_{}", name.to_uppercase()), format!("${{{{ inputs.{name} }}}}"));
    assert_eq!(step["env"], keys(&container["inputs"]).into_iter().map(variable).collect::<Value>());

    let mut outputs = container["outputs"].clone();
    for (name, output) in outputs.as_object_mut().unwrap() {
        output["value"] = json!(format!("${{{{ steps.galley.outputs.{name} }}}}"));
    }
    assert_eq!(native["outputs"], outputs);
}

#[test]
fn the_manual_lists_every_input_and_output() {
    let action = yaml("action.yml");
    for (heading, key) in [("Inputs", "inputs"), ("Outputs", "outputs")] {
        assert_eq!(table(heading).iter().map(|row| row[0]).collect::<BTreeSet<_>>(), keys(&action[key]));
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
    assert_eq!(native.replace("/galley/native@", "/galley@"), yaml("examples/workflow.yml").to_string());
}

#[test]
fn the_examples_use_real_inputs_outlast_a_run_and_queue_nothing() {
    let action = yaml("action.yml");
    for workflow in ["examples/workflow.yml", "examples/workflow-matrix.yml"].map(yaml) {
        for job in workflow["jobs"].as_object().unwrap().values() {
            let step = job["steps"].as_array().unwrap().iter().find(|it| it["id"] == "galley").unwrap();
            assert!(keys(&step["with"]).is_subset(&keys(&action["inputs"])));
            assert!(job.get("concurrency").or(workflow.get("concurrency")).is_none());
        }
        let minutes = workflow["jobs"]["galley"]["timeout-minutes"].as_u64().unwrap();
        assert!(minutes > galley::contract::Limits::default().run_minutes);
    }
}

#[test]
fn the_manual_lists_the_commands_that_help_does() {
    let (manual, help) = (read("docs/commands.md"), galley::report::answers::HELP);
    let commands: Vec<_> =
        help.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert!(!commands.is_empty() && commands.iter().all(|it| manual.contains(&format!("| `{it}` |"))));
}

#[test]
fn the_image_builds_with_the_rust_that_the_crate_asks_for() {
    let dockerfile = read("Dockerfile");
    let image = Regex::new(r"RUST_IMAGE=rust:([\d.]+)").unwrap().captures(&dockerfile).unwrap();
    assert_eq!(&image[1], env!("CARGO_PKG_RUST_VERSION"));
}
