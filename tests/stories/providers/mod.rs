//! Federation, gateways and clouds, against a strict stand-in for each.

mod aws;
mod cloud;
mod issuer;
mod programs;
mod workflows;

use std::fs;

use serde_json::{Value, json};

use self::cloud::Cloud;
use self::issuer::{REQUEST_TOKEN, STORED_SECRET, SUBJECT};
use self::workflows::GOOGLE_FILE;
use crate::support::*;

/// Notes the variables and the files that an agent can see. The evidence would not do, since it is redacted.
const LOOK: &str =
    "{ env; cat /proc/$PPID/environ gha-creds-*; } 2>&1 | tr '\\0' '\\n' >$NOTES/seen";

/// A cloud whose model streams that it has read a million tokens.
fn cloud() -> Cloud {
    let usage = json!({"type": "message_delta", "usage": {"input_tokens": 1_000_000}});
    Cloud::start(move |_| Reply::new(200, &[], format!("data: {usage}\n\n")))
}

/// An attempt that asks for a reply `times` times, at `url` and with `body`. It notes the last response, and fails at the first refusal.
fn asking(times: usize, url: &str, body: &Value) -> Attempt {
    let token = "${ANTHROPIC_API_KEY:-$ANTHROPIC_AUTH_TOKEN}";
    let request = format!(
        "curl -s --fail-with-body -o $NOTES/last -H \"x-api-key: {token}\" -d '{body}' \"{url}\" || exit 1\n"
    );
    Attempt::honest().sh(LOOK).sh(&request.repeat(times))
}

fn asking_anthropic(times: usize) -> Attempt {
    let body = json!({"model": "claude-haiku-4-5"});
    asking(times, "$ANTHROPIC_BASE_URL/v1/messages", &body)
}

fn asking_bedrock(times: usize) -> Attempt {
    let model = "eu.anthropic.claude-haiku-4-5-20251001-v1:0";
    let url = format!("$ANTHROPIC_BEDROCK_BASE_URL/model/{model}/invoke-with-response-stream");
    asking(
        times,
        &url,
        &json!({"anthropic_version": "bedrock-2023-05-31"}),
    )
}

/// No agent has seen a secret of the cloud's, and none is in what people can read.
#[track_caller]
fn expect_no_secret(cloud: &Cloud, story: &Story, run: &Run) {
    let seen = story.note("seen").unwrap();
    let visible = [seen.has("PATH="), &run.everything(), &story.status()].concat();
    let issuer = cloud.issuer();
    for secret in issuer
        .secrets
        .iter()
        .map(String::as_str)
        .chain([REQUEST_TOKEN, STORED_SECRET])
    {
        visible.lacks(secret);
    }
}

#[test]
fn a_federated_token_is_waited_for_and_renewed_and_no_agent_sees_it() {
    let cloud = cloud();
    cloud.issuer().is_down_once = true;
    let story = cloud
        .anthropic_federation()
        .without_waiting()
        .executor([asking_anthropic(3)]);
    let run = story.label().expect("accepted");
    run.log.has("GitHub's OIDC service answered 503");
    assert_eq!(run.outputs["cost_usd"], "3.0000");
    assert_eq!(cloud.grants("anthropic"), 2);
    expect_no_secret(&cloud, &story, &run);
}

#[test]
fn a_refused_exchange_fails_the_task_and_says_who_the_job_is() {
    let cloud = cloud();
    let story = cloud
        .anthropic_federation()
        .input("anthropic_oidc_audience", "another")
        .executor([asking_anthropic(1)])
        .supervisor([]);
    let run = story.label().expect("failed");
    run.log
        .has("Anthropic answered 401 Unauthorized: invalid_grant: wrong audience")
        .has(&format!(
            "The job's subject is `{SUBJECT}`, and the audience `another`"
        ));
    expect_no_secret(&cloud, &story, &run);
}

#[test]
fn bedrock_is_signed_for_and_metered_and_keys_that_run_out_pause_the_task() {
    let cloud = cloud();
    let story = cloud
        .bedrock_session()
        .executor([asking_bedrock(3)])
        .supervisor([]);
    let run = story.label().expect("paused");
    assert_eq!(run.outputs["cost_usd"], "2.2000");
    story
        .status()
        .has("outlived its credential. Galley cannot renew the AWS keys")
        .has("`aws_role_to_assume`");
    expect_no_secret(&cloud, &story, &run);
}

#[test]
fn a_providers_error_reaches_the_agent_without_the_token_that_it_repeats() {
    let cloud = cloud();
    let story = cloud
        .bedrock_session()
        .variable("AWS_SECRET_ACCESS_KEY", "not-the-secret-of-this-key")
        .executor([asking_bedrock(1)])
        .supervisor([]);
    let run = story.label().expect("failed");
    story
        .note("last")
        .unwrap()
        .has("is refused")
        .lacks("dummy-");
    story
        .status()
        .has("Check the AWS keys in `AWS_ACCESS_KEY_ID`");
    expect_no_secret(&cloud, &story, &run);
}

#[test]
fn googles_file_in_the_checkout_is_neither_seen_nor_pushed_whatever_its_mode() {
    let cloud = cloud();
    let url = "$ANTHROPIC_VERTEX_BASE_URL/projects/project/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict";
    let body = json!({"anthropic_version": "vertex-2023-10-16"});
    let story = cloud.vertex().executor([asking(1, url, &body)]);
    let run = story.label().expect("accepted");
    assert_eq!(run.outputs["cost_usd"], "1.0000");
    expect_no_secret(&cloud, &story, &run);
    story
        .remote
        .git(&["log", "--all", "--name-only"])
        .lacks(GOOGLE_FILE);
    assert!(run.checkout.path.join(GOOGLE_FILE).exists());
}

#[test]
fn a_profile_cannot_pass_on_the_credential_that_galley_uses() {
    let cloud = cloud();
    let story = cloud
        .vertex()
        .variable("GOOGLE_GHA_CREDS_PATH", GOOGLE_FILE)
        .environment("pass_env", "[NOTES, AWS_REGION, GOOGLE_GHA_CREDS_PATH]")
        .executor([])
        .supervisor([]);
    story.label().expect("invalid");
    story
        .status()
        .has("`GOOGLE_GHA_CREDS_PATH` in `pass_env` would give jobs Galley's own access");
}

#[test]
fn the_self_check_signs_in_to_each_provider_and_calls_no_model() {
    let cloud = Cloud::start(|_| panic!("a model was called"));
    let story = cloud
        .bedrock_role()
        .input("openai_identity_provider_id", "unknown")
        .input("openai_service_account_id", "account")
        .input("mode", "check")
        .variable("GITHUB_ACTOR", "maintainer")
        .without_waiting()
        .executor([])
        .supervisor([]);
    let run = story
        .deliver("workflow_dispatch", &json!({}))
        .expect("failed");
    run.summary
        .has("✅ | the role in the `aws_role_to_assume` input at 127.0.0.1")
        .has("❌ | the `openai_identity_provider_id` input at 127.0.0.1")
        .has("no rule matches");
}

/// Runs `doctor` with these `files` and these `variables`, in which `DIR` is the files' folder. Gives its verdicts on
/// the credentials.
fn doctors_verdicts(
    cloud: &Cloud,
    variables: &[(&str, &str)],
    files: &[(&str, String)],
) -> Vec<String> {
    let mut story = cloud
        .job()
        .executor([])
        .supervisor([])
        .variable("AZURE_OPENAI_ENDPOINT", "");
    let folder = story.folder().display().to_string();
    fs::create_dir(story.folder().join("azure")).unwrap();
    for (name, content) in files {
        fs::write(story.folder().join(name), content).unwrap();
        feed(
            std::process::Command::new("chmod")
                .arg("+x")
                .arg(story.folder().join(name)),
            b"",
        );
    }
    story = story.variable("PATH", &format!("{folder}:/usr/bin:/bin"));
    for (name, value) in variables {
        story = story.variable(name, &value.replace("DIR", &folder));
    }
    let found = story.galley(&["doctor", "--json"]).json();
    let of_credentials = found.as_array().unwrap().iter().filter_map(|diagnosis| {
        let subject = diagnosis["subject"]
            .as_str()?
            .strip_suffix(" at 127.0.0.1")?;
        Some(format!("{subject}: {}", diagnosis["fact"].as_str()?))
    });
    of_credentials.collect()
}

#[test]
fn doctor_tries_the_logins_of_the_clouds_own_programs() {
    let cloud = cloud();
    let id = cloud.issuer().grant("bedrock");
    let secret = cloud.issuer().grants[&id].secret.clone();
    let keys = json!({"AccessKeyId": id, "SecretAccessKey": secret, "SessionToken": format!("session-{id}")});
    let token = json!({"accessToken": cloud.issuer().grant(issuer::AZURE_OPENAI_SCOPE), "expires_on": u32::MAX});
    let profile =
        json!({"subscriptions": [{"isDefault": true, "user": {"name": "me", "type": "user"}}]});
    let files = [
        (
            "aws",
            format!("#!/bin/sh\ntest $AWS_EC2_METADATA_DISABLED = true && echo '{keys}'"),
        ),
        ("az", format!("#!/bin/sh\necho '{token}'")),
        ("azure/azureProfile.json", profile.to_string()),
    ];
    let variables = [
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("AZURE_CONFIG_DIR", "DIR/azure"),
        ("AZURE_OPENAI_ENDPOINT", &cloud.url("")),
    ];
    assert_eq!(
        doctors_verdicts(&cloud, &variables, &files),
        [
            "your AWS profile: the credential is accepted",
            "the Azure login: the credential is accepted"
        ]
    );
}

#[test]
fn doctor_tries_each_kind_of_stored_credential() {
    let cloud = cloud();
    let token_uri = cloud.url("/google/token");
    let person = json!({
        "type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": STORED_SECRET,
        "token_uri": token_uri,
    });
    let robot = json!({
        "type": "service_account", "client_email": "robot", "private_key": App::new().private_key,
        "token_uri": token_uri,
    });
    let files = [("person", person.to_string()), ("robot", robot.to_string())];
    let on_vertex = ("CLAUDE_CODE_USE_VERTEX", "1");
    let on_foundry = ("CLAUDE_CODE_USE_FOUNDRY", "1");
    for variables in [
        &[on_vertex, ("GOOGLE_APPLICATION_CREDENTIALS", "DIR/person")][..],
        &[on_vertex, ("GOOGLE_APPLICATION_CREDENTIALS", "DIR/robot")],
        &[on_foundry, ("ANTHROPIC_FOUNDRY_API_KEY", STORED_SECRET)],
        &[
            on_foundry,
            ("AZURE_CLIENT_ID", "client"),
            ("AZURE_TENANT_ID", "tenant"),
            ("AZURE_CLIENT_SECRET", STORED_SECRET),
        ],
    ] {
        doctors_verdicts(&cloud, variables, &files)
            .concat()
            .has("the credential is accepted");
    }
}
