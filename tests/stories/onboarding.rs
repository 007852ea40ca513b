//! A new user's first commands, and the page that a run leaves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::server::{Reply, Server};
use crate::support::*;

const WORKFLOW: &str = ".github/workflows/galley.yml";

#[test]
fn init_keeps_the_users_profiles_and_tries_them() {
    let story = Story::new().executor([]);
    let result = story
        .galley(&["init", "--json", "--action", "acme/galley@v1"])
        .exits_with(0)
        .json();
    assert_eq!(
        [
            &result["files"][".galley/quality.yaml"],
            &result["files"][WORKFLOW]
        ],
        ["kept", "created"]
    );
    assert_eq!(result["checks"][0]["fact"], "1 test passed");
    result["next"][1].as_str().unwrap().has("-f mode=check");
    assert_eq!(story.local().git(&["diff", "--name-only"]), "");
    fs::read_to_string(story.local().path.join(WORKFLOW))
        .unwrap()
        .has("uses: acme/galley@v1")
        .lacks("OWNER");
}

#[test]
fn init_replaces_files_when_forced_and_says_that_there_are_no_checks() {
    let run = Story::new()
        .executor([])
        .galley(&["init", "--force"])
        .exits_with(0);
    run.stdout
        .has("replaced  .galley/quality.yaml")
        .has("! checks: there are none")
        .has("replace OWNER");
}

#[test]
fn doctor_tries_a_profile_before_it_is_committed() {
    let story = Story::new().executor([]);
    let profile = story.local().path.join(".galley/quality.yaml");
    fs::write(
        &profile,
        "required_checks: [{id: lint, preferred_commands: [no-such-linter]}]",
    )
    .unwrap();
    story
        .galley(&["doctor", "--checks"])
        .exits_with(1)
        .stdout
        .has("✗ check lint: `no-such-linter` is not installed");
    fs::write(&profile, "required_check: []").unwrap();
    story
        .galley(&["doctor"])
        .exits_with(1)
        .stdout
        .has("✗ profiles")
        .has("`required_checks`");
}

#[test]
fn a_registry_that_is_out_of_reach_is_not_blamed_on_the_project() {
    let check = "{id: build, preferred_commands: ['echo transfer failed, 502 Bad Gateway; false']}";
    let run = Story::new()
        .checks(&[check])
        .executor([])
        .galley(&["init"])
        .exits_with(1);
    run.stdout
        .has("needs a host that this machine cannot reach")
        .lacks("Mend the project");
}

#[test]
fn doctor_gives_each_wrong_setting_its_fix() {
    let github = Server::start(|request| {
        if request.uri().path() == "/api/graphql" {
            let rules = json!({"nodes": [{
                "pattern": "**/*", "requiresStatusChecks": true, "requiresApprovingReviews": false,
                "requiresDeployments": false, "restrictsPushes": false, "lockBranch": false,
            }]});
            let repository = json!({"viewerCanAdminister": true, "branchProtectionRules": rules});
            return Reply::json(200, &[], &json!({"data": {"repository": repository}}));
        }
        assert_eq!(request.method(), "GET");
        let answer = match request
            .uri()
            .path()
            .strip_prefix("/api/v3/repos/acme/app")
            .unwrap()
        {
            "" => json!({"has_issues": true}),
            "/actions/permissions/workflow" => json!({"can_approve_pull_request_reviews": false}),
            "/labels" => json!([{"name": "bug"}]),
            "/actions/secrets" => json!({"secrets": []}),
            "/actions/organization-secrets" => json!({"secrets": [{"name": "OPENAI_API_KEY"}]}),
            "/rules/branches/galley%2Fissue%2D1" => {
                json!([{"type": "deletion"}, {"type": "creation"}])
            }
            _ => return Reply::json(403, &[], &json!({"message": "Must have admin rights"})),
        };
        Reply::json(200, &[], &answer)
    });
    let workflow = include_str!("../../examples/workflow.yml").replace("OWNER", "acme");
    let story = Story::new()
        .file(WORKFLOW, &workflow)
        .variable("GH_TOKEN", TOKEN)
        .executor([]);
    story.local().git(&[
        "remote",
        "set-url",
        "origin",
        &format!("{}/acme/app", github.url),
    ]);
    let run = story.galley(&["doctor"]).exits_with(1);
    run.stdout
        .has("✓ issues")
        .has("! actions: this token may not read")
        .has("✓ secrets");
    run.stdout
        .has("✗ pull requests")
        .has("`gh label create galley`")
        .has("fall under creation\n");
    run.stdout
        .has("✗ branch protection: the rule for `**/*` restricts pushes to galley/issue-1");
    github.verify();
}

#[test]
fn a_run_leaves_a_page_on_which_text_stays_text() {
    let markup = Attempt::honest().write("src/page.html", "<script>alert(1)</script>\n");
    let story = Story::new().executor([Attempt::breaking(), markup]);
    let result = story
        .galley(&["run", "../task.md", "--json"])
        .expect("accepted")
        .json();
    let path = format!("{}/report.html", result["evidence"].as_str().unwrap());
    let page = fs::read_to_string(&path).unwrap();
    page.has("Stopped by the checks gate")
        .has("<b>Accepted</b>")
        .has("base: fails · now: passes");
    page.has("+&lt;script&gt;").lacks("<script");

    fs::remove_file(&path).unwrap();
    story.galley(&["report"]).exits_with(0).stdout.has(&path);
    assert_eq!(fs::read_to_string(&path).unwrap(), page);
    story
        .galley(&["report", "src"])
        .exits_with(2)
        .log
        .has("There is no record.json in src");
}

#[test]
fn a_run_sets_exactly_the_outputs_that_the_action_declares() {
    let action: serde_json::Value =
        serde_saphyr::from_str(include_str!("../../action.yml")).unwrap();
    let run = Story::new()
        .executor([])
        .label_as("maintainer", "bug")
        .expect("skipped");
    assert_eq!(
        BTreeSet::from_iter(run.outputs.keys()),
        action["outputs"].as_object().unwrap().keys().collect()
    );
}

#[test]
fn completions_know_the_commands() {
    Story::new()
        .executor([])
        .galley(&["completions", "bash"])
        .exits_with(0)
        .stdout
        .has("--no-checks");
}

#[test]
fn both_marketplaces_offer_the_skill_at_the_crates_version() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap();
    let json = |path: &str| serde_json::from_str::<serde_json::Value>(&read(path)).unwrap();
    let claude = json(".claude-plugin/marketplace.json")["plugins"][0]["source"].take();
    let codex = json(".agents/plugins/marketplace.json")["plugins"][0]["source"]["path"].take();
    for (folder, manifest) in [(claude, ".claude-plugin"), (codex, ".codex-plugin")] {
        let folder = folder.as_str().unwrap();
        assert_eq!(
            json(&format!("{folder}/{manifest}/plugin.json"))["version"],
            env!("CARGO_PKG_VERSION")
        );
        read(&format!("{folder}/skills/galley/SKILL.md")).has("name: galley");
    }
}
