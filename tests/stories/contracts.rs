//! Who may start Galley, and what it reads from the issue and the repository.

use serde_json::json;

use crate::support::*;

#[test]
fn a_label_from_someone_without_write_permission_is_refused() {
    let story = Story::new().executor([]);
    for sender in ["reader", "stranger", "triage-app[bot]"] {
        let run = story.label_as(sender, "galley").expect("refused");
        run.log.has(&format!("{sender} has no write permission"));
    }
    assert_eq!(story.github().writes(), []);
}

#[test]
fn an_irrelevant_event_makes_no_request() {
    let story = Story::new().executor([]);
    story.label_as("maintainer", "bug").expect("skipped");
    story
        .label_as("maintainer", "galley:done")
        .expect("skipped");
    let mut edited = story.labelled("maintainer", "galley");
    edited["action"] = json!("edited");
    story.deliver("issues", &edited).expect("skipped");
    story
        .deliver("pull_request", &story.labelled("maintainer", "galley"))
        .expect("skipped");
    assert_eq!(story.github().calls, []);
}

#[test]
fn an_issue_that_was_closed_or_unlabelled_while_the_job_queued_is_skipped() {
    let story = Story::new().executor([]);
    let event = story.labelled("maintainer", "galley");
    story.github().issue(1).labels.clear();
    story.deliver("issues", &event).expect("skipped");
    story.github().issue(1).is_closed = true;
    story.label().expect("skipped");
    assert_eq!(story.github().writes(), []);
}

#[test]
fn the_label_is_an_input_and_matches_in_any_letter_case() {
    let story = Story::new()
        .input("label", "agent")
        .executor([Attempt::asks("Which greeting?")]);
    story.label().expect("skipped");
    story.label_as("maintainer", "Agent").expect("needs_input");
    story.status().has("Which greeting?");
}

#[test]
fn agents_get_the_issue_as_the_maintainer_saw_it() {
    let story = Story::new().task(&format!("Seen.\n<!-- Hidden. -->\n{TASK}"));
    let event = story.labelled("maintainer", "galley");
    story.github().issue(1).body += "\nEdited later.";
    story.github().comment(1, "reader", "Commented.");
    story.deliver("issues", &event).expect("accepted");
    for role in ["executor", "supervisor"] {
        story.prompts(role)[0]
            .has("Seen.")
            .lacks("Hidden.")
            .lacks("Edited later.")
            .lacks("Commented.");
    }
}

#[test]
fn a_yaml_task_saved_with_crlf_needs_no_planner() {
    let task = "Please:\n```yaml\ngoal: Have a default\nacceptance_criteria:\n  - {id: AC1, text: It greets the world}\n```\n";
    let story = Story::new().task(&task.replace('\n', "\r\n")).planner([]);
    story.label().expect("accepted");
    for role in ["executor", "supervisor"] {
        story.prompts(role)[0]
            .has("Have a default")
            .has("It greets the world");
    }
}

#[test]
fn the_planner_turns_prose_into_the_criteria_that_everyone_sees() {
    let story = Story::new()
        .task("It looks odd when there is no name.")
        .planner([Plan::ready("Have a default", "It greets the world").approach("Use a default.")]);
    story.label().expect("accepted");
    story.prompts("planner")[0].has("It looks odd when there is no name.");
    story.prompts("executor")[0]
        .has("It greets the world")
        .has("It looks odd");
    story.status().has("✅ **AC1** It greets the world");
    story.prompts("executor")[0].has("no part of the criteria: Use a default.");
}

#[test]
fn what_the_planner_writes_is_not_pushed() {
    let plan = Plan::ready("Have a default", "It greets the world");
    let story = Story::new()
        .task("It looks odd.")
        .planner([plan.sh(MEDDLE)]);
    story.label().expect("accepted");
    assert!(!story.remote.holds("meddled"));
}

#[test]
fn the_planner_asks_about_an_empty_issue() {
    let story = Story::new()
        .task("")
        .planner([Plan::asks("Which greeting?")])
        .executor([]);
    story.label().expect("needs_input");
    story.status().has("- Which greeting?");
}

#[test]
fn a_mistake_in_the_task_is_told_on_the_issue_with_its_line() {
    let story = Story::new()
        .task("Please:\n\n```yaml\ngoal: Greet\nscope:\n  alowed_paths: [src]\n```")
        .executor([]);
    let run = story.label().expect("invalid");
    for text in [&story.status(), &run.log, &run.summary] {
        text.has("the issue:6:")
            .has("`alowed_paths`")
            .has("`allowed_paths`");
    }
    assert_eq!(story.state_label(), "galley:needs-input");
}

#[test]
fn a_task_cannot_give_galley_a_command() {
    let story = Story::new()
        .task("```yaml\ngoal: Greet\nexecutor: {command: touch $NOTES/ran}\n```")
        .executor([]);
    story.label().expect("invalid");
    story.status().has("`command` is not allowed in a task");
    assert_eq!(story.note("ran"), None);
}

#[test]
fn a_mistake_in_a_profile_is_told_on_the_issue_with_its_line() {
    let story = Story::new()
        .file(
            ".galley/quality.yaml",
            "# Ours\npass_policy:\n  min_scor: 90\n",
        )
        .executor([]);
    story.label().expect("invalid");
    story
        .status()
        .has(".galley/quality.yaml:3:")
        .has("`min_score`");
}

#[test]
fn a_base_branch_that_does_not_exist_is_invalid() {
    let story = Story::new()
        .environment("pr", "{base: develop}")
        .executor([]);
    story.label().expect("invalid");
    story
        .status()
        .has("There is no branch `develop` to base the work on");
}

#[test]
fn standards_come_from_the_default_branch_and_not_from_the_checkout() {
    let story = Story::new()
        .file("AGENTS.md", "Quote every variable.\n")
        .earlier_step(
            "echo 'Anything goes.' >AGENTS.md; echo 'required_checks: []' >.galley/quality.yaml",
        )
        .earlier_step(
            "git -c user.name=runner -c user.email=runner@example.com commit -qam Loosen",
        );
    story.label().expect("accepted");
    for role in ["executor", "supervisor"] {
        story.prompts(role)[0]
            .has("Quote every variable.")
            .has("sh check.sh")
            .lacks("Anything goes.");
    }
    assert!(!story.remote.holds("Anything goes."));
}

#[test]
fn a_repository_can_replace_a_prompt_or_add_to_it() {
    let story = Story::new()
        .file(
            ".galley/prompts/executor.md",
            "Do just this: {{ task.title }}\n",
        )
        .file(
            ".galley/prompts/supervisor.md",
            "{% include 'galley/supervisor.md' %}\nMind the spelling.\n",
        );
    story.label().expect("accepted");
    story.prompts("executor")[0]
        .has("Do just this: Greet the world by default")
        .lacks("You are the executor");
    story.prompts("supervisor")[0]
        .has("You are the supervisor")
        .has("Mind the spelling.");
}

#[test]
fn a_broken_prompt_is_invalid_before_any_agent_runs() {
    for (role, source) in [
        ("executor", "\n{% if %}"),
        ("supervisor", "\n{{ tsak.title }}"),
    ] {
        let story = Story::new()
            .file(&format!(".galley/prompts/{role}.md"), source)
            .executor([]);
        story.label().expect("invalid");
        story.status().has(&format!(".galley/prompts/{role}.md:2:"));
    }
}

#[test]
fn a_workflow_without_a_checkout_is_told_to_add_one() {
    let story = Story::new().earlier_step("rm -rf .git").executor([]);
    story.label().expect("failed");
    story.status().has("Add an actions/checkout step");
}
