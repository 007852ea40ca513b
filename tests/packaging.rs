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
        .filter(|path| path.ends_with(ending))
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
        .find(|section| section.lines().next() == Some(heading))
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

/// The step of a job or a composite action that runs Galley.
fn galleys_step(job: &Value) -> &Value {
    let steps = job["steps"].as_array().unwrap();
    steps.iter().find(|step| step["id"] == "galley").unwrap()
}

#[test]
fn the_native_action_passes_on_the_inputs_and_outputs_of_the_container_action() {
    let container = yaml("action.yml");
    let native = yaml("native/action.yml");
    assert_eq!(native["inputs"], container["inputs"]);

    let mut variables = json!({});
    for name in keys(&container["inputs"]) {
        variables[format!("INPUT_{}", name.to_uppercase())] =
            json!(format!("${{{{ inputs.{name} }}}}"));
    }
    assert_eq!(galleys_step(&native["runs"])["env"], variables);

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
        .map(|path| read(path))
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
    let job = &short["jobs"]["galley"];
    let full_job = &full["jobs"]["galley"];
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

/// Whether an example is the README's workflow or the eval case.
fn has_a_test_of_its_own(page: &str, example: &str) -> bool {
    let first_key = example.split(':').next();
    matches!(
        (page, first_key),
        ("README.md", Some("on")) | ("docs/evals.md", Some("about"))
    )
}

/// The inputs of an example that is Galley's step, or a list of steps that ends with it.
fn inputs_in_example(example: &Value) -> Option<&Value> {
    let last_step = example.as_array().and_then(|steps| steps.last());
    last_step.unwrap_or(example).get("with")
}

#[test]
fn every_example_on_a_page_loads() {
    let action = yaml("action.yml");
    let places = [
        "README.md",
        "SECURITY.md",
        "CONTRIBUTING.md",
        "docs",
        "plugins",
    ];
    let mut loaded = 0;
    for page in files(&places, ".md") {
        for (language, name) in [("ya?ml", "example.yaml"), ("markdown", "example.md")] {
            for text in blocks(&page, language) {
                let value: Value = serde_saphyr::from_str(&text).unwrap_or_default();
                if let Some(inputs) = inputs_in_example(&value) {
                    assert!(keys(inputs).is_subset(&keys(&action["inputs"])), "{page}");
                } else if !has_a_test_of_its_own(&page, &text) {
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
    let container = yaml("examples/workflow.yml").to_string();
    assert_eq!(
        container.replace("/galley@", "/galley/native@"),
        yaml("examples/workflow-native.yml").to_string()
    );
}

#[test]
fn every_page_and_example_uses_the_major_tag() {
    let uses = Regex::new(r"OWNER/galley(?:/native)?@(main|v[\d.]+)").unwrap();
    let mut tags = BTreeSet::new();
    for path in files(&["README.md", "docs", "examples", "plugins"], "") {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        tags.extend(uses.captures_iter(&text).map(|found| found[1].to_owned()));
    }
    let major = format!("v{}", env!("CARGO_PKG_VERSION_MAJOR"));
    assert_eq!(tags, BTreeSet::from([major]));
}

#[test]
fn the_examples_plan_with_no_image_and_work_only_if_something_is_due() {
    for kind in ["", "-matrix"] {
        let jobs = &yaml(&format!("examples/workflow{kind}.yml"))["jobs"];
        let action = galleys_step(&jobs["plan"])["uses"].as_str().unwrap();
        assert!(action.contains("/native@"));
        let condition = jobs["galley"]["if"].as_str().unwrap();
        assert!(condition.contains("needs.plan.outputs") && !condition.contains("schedule"));
    }
}

/// CI builds the image from what `.dockerignore` lets through, which shows that the binary needs nothing else.
#[test]
fn the_fingerprint_covers_all_that_the_binary_is_made_of() {
    let script = read("native/fingerprint");
    let sources = Regex::new(r"sources=\((.*)\)").unwrap();
    let sources = sources.captures(&script).unwrap();
    let mut covered: BTreeSet<_> = sources[1].split(' ').collect();
    assert!(covered.remove("native/agents/package.json"));
    covered.extend(["benches", "install.sh", "native"]);

    let ignored = read(".dockerignore");
    let let_through = ignored.lines().filter_map(|line| line.strip_prefix('!'));
    assert_eq!(covered, let_through.collect());
}

#[test]
fn the_examples_use_real_inputs_outlast_a_run_and_queue_nothing() {
    let action = yaml("action.yml");
    for workflow in
        ["", "-matrix", "-review"].map(|kind| yaml(&format!("examples/workflow{kind}.yml")))
    {
        for job in workflow["jobs"].as_object().unwrap().values() {
            let step = galleys_step(job);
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
    let manual = read("docs/commands.md");
    let commands: Vec<_> = galley::report::answers::HELP
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.split('`').next())
        .collect();
    assert!(!commands.is_empty());
    for command in commands {
        assert!(manual.contains(&format!("| `{command}` |")), "{command}");
    }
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
