//! The real `claude` and `codex` at each provider. A story makes three requests, and so outlives its first token.

use serde_json::json;

use super::cloud::Cloud;
use super::issuer::{AZURE_OPENAI_SCOPE, FOUNDRY_SCOPE, STORED_SECRET};
use super::{LOOK, expect_no_secret};
use crate::support::*;

/// What three replies cost at the list prices of the programs' default models.
const OPUS: &str = "0.0152";
const OPUS_IN_A_REGION: &str = "0.0168";
const ASTRA: &str = "0.0305";

struct Scene {
    cloud: Cloud,
    model: Model,
}

impl Scene {
    fn new() -> Self {
        let model = Model::new().plays("executor", Attempt::honest().sh(LOOK).steps());
        Self {
            cloud: Cloud::start(model.answerer()),
            model,
        }
    }

    /// Has `cli` take the issue to a pull request, at this `cost`.
    #[track_caller]
    fn play(&self, story: Story, cli: &str, cost: &str) {
        let story = story
            .environment("executor", cli)
            .environment("supervisor", cli);
        let run = story.label().expect("accepted");
        assert_eq!(run.outputs["cost_usd"], cost);
        run.log
            .lacks("no known price")
            .lacks("goes to the model without");
        expect_no_secret(&self.cloud, &story, &run);
    }

    fn model_asked_for(&self) -> String {
        self.model.asked("executor")[0].body["model"]
            .as_str()
            .unwrap()
            .into()
    }
}

#[test]
#[ignore = "needs the claude program"]
fn claude_works_by_federation_with_its_usual_model() {
    let scene = Scene::new();
    scene.play(scene.cloud.anthropic_federation(), "claude", OPUS);
    assert_eq!(scene.cloud.grants("anthropic"), 2);
}

#[test]
#[ignore = "needs the codex program"]
fn codex_works_by_federation() {
    let scene = Scene::new();
    let story = scene
        .cloud
        .job()
        .input("openai_identity_provider_id", "idp");
    scene.play(
        story.input("openai_service_account_id", "account"),
        "codex",
        ASTRA,
    );
    assert_eq!(scene.cloud.grants("openai"), 2);
}

#[test]
#[ignore = "needs the claude program"]
fn claude_works_through_a_bearer_gateway() {
    let scene = Scene::new();
    let story = scene
        .cloud
        .job()
        .variable("ANTHROPIC_BASE_URL", &scene.cloud.url("/gateway"))
        .variable("ANTHROPIC_AUTH_TOKEN", STORED_SECRET)
        .variable("ANTHROPIC_CUSTOM_HEADERS", "X-Team: tools");
    scene.play(story, "claude", OPUS);
}

#[test]
#[ignore = "needs the claude program"]
fn claude_works_on_bedrock_in_a_role_with_the_model_in_claude_args() {
    let scene = Scene::new();
    let model =
        "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-5-6";
    let story = scene.cloud.bedrock_role();
    scene.play(
        story.input("claude_args", &format!("--model {model}")),
        "claude",
        OPUS_IN_A_REGION,
    );
    assert_eq!(scene.model_asked_for(), model);
    assert_eq!(scene.cloud.grants("bedrock"), 2);
}

#[test]
#[ignore = "needs the claude program"]
fn claude_works_on_vertex_after_googles_login_action() {
    let scene = Scene::new();
    scene.play(scene.cloud.vertex(), "claude", OPUS);
    assert_eq!(scene.cloud.grants("vertex"), 2);
}

#[test]
#[ignore = "needs the claude program"]
fn claude_works_on_foundry_after_azures_login_action() {
    let scene = Scene::new();
    let story = scene.cloud.after_azure_login().input("use_foundry", "true");
    scene.play(
        story.variable("ANTHROPIC_MODEL", "claude-opus-5-6"),
        "claude",
        OPUS,
    );
    assert_eq!(scene.cloud.grants(FOUNDRY_SCOPE), 2);
}

#[test]
#[ignore = "needs the codex program"]
fn codex_works_on_azure_as_an_entra_application() {
    let scene = Scene::new();
    let story = scene
        .cloud
        .job()
        .input("use_azure_openai", "true")
        .variable("AZURE_CLIENT_ID", "client")
        .variable("AZURE_TENANT_ID", "tenant");
    scene.play(story, "codex", ASTRA);
    assert_eq!(scene.cloud.grants(AZURE_OPENAI_SCOPE), 2);
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_local_run_takes_the_programs_own_variables_with_api_keys() {
    let scene = Scene::new();
    let story = scene
        .cloud
        .job()
        .environment("executor", "{}")
        .environment("supervisor", "{}")
        .variable("CLAUDE_CODE_USE_BEDROCK", "1")
        .variable("AWS_BEARER_TOKEN_BEDROCK", STORED_SECRET)
        .variable("AZURE_OPENAI_API_KEY", STORED_SECRET);
    let run = story.galley(&["run", "../task.md", "--json"]).exits_with(0);
    assert_eq!(run.json()["outcome"], json!("accepted"));
    assert!(scene.model_asked_for().starts_with("eu.anthropic.claude-"));
    assert_eq!(scene.model.asked("supervisor")[0].cli(), "codex");
}
