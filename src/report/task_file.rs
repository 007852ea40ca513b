//! One task of a plan, written as the YAML that Galley reads from an issue or a file.

use serde_json::{Value, json};

use crate::contract::{AgentChoice, Contract, Plan, PlannedTask};
use crate::task::Record;

/// The task as its issue holds it.
pub(super) fn for_issue(task: &PlannedTask, parent: &Contract) -> String {
    yaml(keys(task, parent), Style::OneLine)
}

/// The file of the task at `index`. `names` are those of all the plan's files. It says all that its agents need.
pub fn for_folder(record: &Record, plan: &Plan, index: usize, names: &[String]) -> String {
    let task = &plan.tasks[index];
    let earlier = plan.prerequisites(index).into_iter();
    let mut all = keys(task, &record.contract);
    all["title"] = json!(task.title);
    all["after"] = earlier.map(|place| names[place].as_str()).collect();
    all["background"] = json!(background(record, plan, index));
    yaml(all, Style::Blocks)
}

fn background(record: &Record, plan: &Plan, index: usize) -> String {
    let mut paragraphs = Vec::new();
    if plan.tasks.len() > 1 {
        let titles: Vec<_> = plan
            .tasks
            .iter()
            .map(|task| format!("- {}", task.title))
            .collect();
        paragraphs.push(format!(
            "This is part {} of a larger change. Build this part only.\nThe whole: {}\n{}",
            index + 1,
            plan.goal,
            titles.join("\n")
        ));
    }
    if !plan.approach.is_empty() {
        paragraphs.push(format!("The approach: {}", plan.approach));
    }
    paragraphs.push(record.contract.task.background.clone());
    paragraphs.join("\n\n").trim().to_owned()
}

/// The keys of `task`. It keeps the scope, the agents and the demands of the task that it was split from.
fn keys(task: &PlannedTask, parent: &Contract) -> Value {
    let whole = &parent.task;
    let mut checks = parent.standards.quality.checks.iter();
    let has_skeleton =
        (task.skeleton || whole.skeleton) && checks.any(|check| check.report.is_some());
    json!({
        "title": null,
        "after": null,
        "goal": task.goal,
        "acceptance_criteria": task.criteria,
        "scope": {"allowed_paths": whole.allowed_paths, "forbidden_paths": whole.forbidden_paths},
        "execution_policy": {"loop_budget": whole.loop_budget, "timeout_ms": whole.timeout_ms},
        "executor": agent(&whole.executor),
        "supervisor": agent(&whole.supervisor),
        "preflight": {"acceptance_skeleton": {"enabled": has_skeleton.then_some(true)}},
        "proof": whole.proof_required.then_some("required"),
    })
}

/// How a text of several lines is written.
#[derive(PartialEq)]
enum Style {
    /// In quotes, so that no line of it can be taken for part of the issue around it.
    OneLine,
    Blocks,
}

fn yaml(mut keys: Value, style: Style) -> String {
    drop_defaults(&mut keys);
    let options = serde_saphyr::ser_options! { prefer_block_scalars: style == Style::Blocks, compact_list_indent: false };
    serde_saphyr::to_string_with_options(&keys, options).expect("any JSON can be written as YAML")
}

fn agent(choice: &AgentChoice) -> Value {
    let cli = choice.cli.map(|cli| cli.to_string());
    json!({"cli": cli, "model": choice.model, "effort": choice.effort})
}

/// Drops the keys that say nothing, at any depth.
fn drop_defaults(value: &mut Value) {
    if let Value::Object(keys) = value {
        keys.retain(|_, value| {
            drop_defaults(value);
            ![Value::Null, json!(""), json!([]), json!({})].contains(value)
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::contract::{Check, Cli, Report, Standards, Task};
    use crate::text::fenced;

    fn contract(task: &str) -> Contract {
        let task = Task::from_file("task.yaml", task).unwrap();
        Contract::new(task, Standards::default(), &[Cli::Claude]).unwrap()
    }

    fn read_back(task: &PlannedTask, parent: &Contract) -> Task {
        Task::from_issue("Title", &fenced(&for_issue(task, parent), "yaml")).unwrap()
    }

    #[test]
    fn a_part_keeps_the_scope_the_agents_and_the_demands_of_the_whole() {
        let parent = contract(
            "{goal: All, scope: {allowed_paths: [src, '/*.md'], forbidden_paths: [src/old]}, proof: required,
              executor: {cli: claude, effort: high}, execution_policy: {loop_budget: 2}}",
        );
        let part = read_back(&Plan::split_into(&[("A", &[])]).tasks[0], &parent);
        let expected = Task {
            title: part.title.clone(),
            goal: "A is there".into(),
            criteria: part.criteria.clone(),
            ..parent.task
        };
        assert_eq!(part, expected);
    }

    #[test]
    fn the_skeleton_is_on_only_where_a_check_gives_results_for_each_test() {
        let mut task = Plan::split_into(&[("A", &[])]).tasks.remove(0);
        task.skeleton = true;
        let mut parent = contract("goal: All");
        assert!(!read_back(&task, &parent).skeleton);

        let check = Check::new("tests", vec!["make test".into()], Some(Report::auto()));
        parent.standards.quality.checks.push(check);
        assert!(read_back(&task, &parent).skeleton);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn whatever_the_planner_writes_is_read_back_as_it_was(
            text in r#"(a|no|1|~|: | #|\n|```|'|"|\\|\[|\{|- |\*|&|!|@b|長|<!--|-->|\n/galley stop|\n## Goal\n){1,8}x"#,
        ) {
            let mut task = Plan::split_into(&[("A", &[])]).tasks.remove(0);
            task.goal = text.trim().into();
            task.criteria[0].text = text.trim().into();
            let read = read_back(&task, &contract("goal: All"));
            prop_assert_eq!([&read.goal, &read.criteria[0].text], [&task.goal; 2]);
        }
    }
}
