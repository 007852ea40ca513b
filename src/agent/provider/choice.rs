//! Which provider each program uses.

use super::denial::Denial;
use super::given::{Given, Place};
use super::key::Key;
use super::{anthropic, azure_openai, bedrock, claude_settings, foundry, openai, vertex};

/// A cloud that runs Claude: the action's input, Claude Code's variable, and the reader of its settings.
type Cloud = (
    &'static str,
    &'static str,
    fn(&Given) -> Result<Key, Denial>,
);

const CLOUDS: [Cloud; 3] = [
    ("USE_BEDROCK", bedrock::SWITCH_VARIABLE, bedrock::read),
    ("USE_VERTEX", vertex::SWITCH_VARIABLE, vertex::read),
    ("USE_FOUNDRY", foundry::SWITCH_VARIABLE, foundry::read),
];

/// A provider that the user has chosen, or what is wrong with its settings.
pub type Chosen = Option<Result<Key, Denial>>;

#[derive(Clone)]
pub struct Choice {
    pub claude: Chosen,
    pub codex: Chosen,
}

pub fn choose(given: &Given) -> Choice {
    let mut choice = Choice {
        claude: for_claude(given).transpose(),
        codex: for_codex(given).transpose(),
    };
    // claude-code-action also takes its credential from the job's variables.
    if !given.is_on_machine() && choice.claude.is_none() && choice.codex.is_none() {
        choice.claude = for_claude(&given.at(Place::ActionWithoutInputs)).transpose();
    }
    choice
}

fn for_claude(given: &Given) -> Result<Option<Key>, Denial> {
    let mut clouds = Vec::new();
    for (input, variable, read) in CLOUDS {
        if given.switch(input, variable)? {
            clouds.push((given.switch_name(input, variable), read));
        }
    }
    let key = match &clouds[..] {
        [] => anthropic::read(given)?,
        [(_, read)] => Some(read(given)?),
        [(first, _), (second, _), ..] => {
            return Err(Denial::new(
                format!("both {first} and {second} are on"),
                "Choose one cloud.",
            ));
        }
    };
    key.map(|key| claude_settings::apply(given, key))
        .transpose()
}

fn for_codex(given: &Given) -> Result<Option<Key>, Denial> {
    if given.is_input_on("USE_AZURE_OPENAI")? {
        return azure_openai::read(given).map(Some);
    }
    let has_endpoint = given.variable(azure_openai::ENDPOINT_VARIABLE).is_some();
    match openai::read(given)? {
        None if has_endpoint && given.is_on_machine() => azure_openai::read(given).map(Some),
        key => Ok(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOB: &str =
        "ACTIONS_ID_TOKEN_REQUEST_URL=http://127.0.0.1:1/?a=b ACTIONS_ID_TOKEN_REQUEST_TOKEN=t";

    /// A line for each of `cases`: where each program's requests go and with what, or why they cannot.
    fn describe(place: Place, cases: &[&str]) -> String {
        let mut lines = Vec::new();
        for variables in cases {
            let choice = choose(&Given::of(place, &variables.replace("JOB", JOB)));
            let parts: Vec<String> = [choice.claude, choice.codex]
                .into_iter()
                .map(|chosen| match chosen {
                    Some(Ok(key)) => format!("{} with {}", key.url(""), key.source),
                    Some(Err(denial)) => denial.to_string(),
                    None => "-".into(),
                })
                .collect();
            lines.push(parts.join(" | "));
        }
        lines.join("\n")
    }

    #[test]
    fn inputs_choose_in_the_action_and_variables_only_for_want_of_any() {
        let cases = [
            "INPUT_OPENAI_API_KEY=k ANTHROPIC_API_KEY=k CLAUDE_CODE_USE_BEDROCK=1",
            "ANTHROPIC_API_KEY=k OPENAI_API_KEY=k INPUT_USE_BEDROCK=false",
            "INPUT_ANTHROPIC_FEDERATION_RULE_ID=r ANTHROPIC_ORGANIZATION_ID=o ANTHROPIC_API_KEY=k JOB",
            "INPUT_ANTHROPIC_FEDERATION_RULE_ID=r INPUT_ANTHROPIC_API_KEY=k",
            "INPUT_USE_BEDROCK=true INPUT_ANTHROPIC_API_KEY=k AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=b1",
            "INPUT_USE_BEDROCK=True INPUT_AWS_ROLE_TO_ASSUME=arn:aws:iam::1:role/r AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=b1 JOB",
            "INPUT_USE_FOUNDRY=true ANTHROPIC_FOUNDRY_BASE_URL=https://r.services.ai.azure.com/ ANTHROPIC_FOUNDRY_API_KEY=f1",
            "INPUT_USE_AZURE_OPENAI=true AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com/openai/v1/ AZURE_CLIENT_ID=c AZURE_TENANT_ID=t JOB",
        ];
        insta::assert_snapshot!(describe(Place::Action, &cases), @r"
        - | https://api.openai.com/v1 with the `openai_api_key` input
        https://api.anthropic.com with `ANTHROPIC_API_KEY` | -
        https://api.anthropic.com with the `anthropic_federation_rule_id` input | -
        https://api.anthropic.com with the `anthropic_api_key` input | -
        https://bedrock-runtime.eu-west-1.amazonaws.com with `AWS_BEARER_TOKEN_BEDROCK` | -
        https://bedrock-runtime.eu-west-1.amazonaws.com with the role in the `aws_role_to_assume` input | -
        https://r.services.ai.azure.com/anthropic with `ANTHROPIC_FOUNDRY_API_KEY` | -
        - | https://r.openai.azure.com/openai/v1 with the Entra application in `AZURE_CLIENT_ID`
        ");
    }

    #[test]
    fn the_programs_own_variables_choose_on_a_machine() {
        let cases = [
            "INPUT_ANTHROPIC_API_KEY=k ANTHROPIC_ORGANIZATION_ID=o",
            "ANTHROPIC_AUTH_TOKEN=t ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=https://gateway.example/",
            "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=r ANTHROPIC_FOUNDRY_API_KEY=f1",
            "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com AZURE_OPENAI_API_KEY=a1",
            "AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com OPENAI_API_KEY=k",
        ];
        insta::assert_snapshot!(describe(Place::Machine, &cases), @r"
        - | -
        https://gateway.example with `ANTHROPIC_AUTH_TOKEN` | -
        https://r.services.ai.azure.com/anthropic with `ANTHROPIC_FOUNDRY_API_KEY` | -
        - | https://r.openai.azure.com/openai/v1 with `AZURE_OPENAI_API_KEY`
        - | https://api.openai.com/v1 with `OPENAI_API_KEY`
        ");
    }

    #[test]
    fn an_address_may_be_pasted_with_the_call_in_it() {
        let cases = [
            "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=https://g.example/v1/ OPENAI_API_KEY=k OPENAI_BASE_URL=https://g.example/v1/responses",
            "AZURE_OPENAI_API_KEY=a1 AZURE_OPENAI_ENDPOINT=https://r.example/openai/responses?api-version=1",
            "AZURE_OPENAI_API_KEY=a1 AZURE_OPENAI_ENDPOINT=https://r.example/openai/deployments/d/chat/completions?api-version=1",
            "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_API_KEY=f1 ANTHROPIC_FOUNDRY_BASE_URL=https://r.example/anthropic/v1/messages",
            "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=https://g.example/?team=a",
        ];
        insta::assert_snapshot!(describe(Place::Machine, &cases), @r"
        https://g.example with `ANTHROPIC_API_KEY` | https://g.example/v1 with `OPENAI_API_KEY`
        - | https://r.example/openai/v1 with `AZURE_OPENAI_API_KEY`
        - | https://r.example/openai/v1 with `AZURE_OPENAI_API_KEY`
        https://r.example/anthropic with `ANTHROPIC_FOUNDRY_API_KEY` | -
        `ANTHROPIC_BASE_URL` has a query, which Galley cannot send. Remove the `?` and what follows it. | -
        ");
    }

    #[test]
    fn a_mistake_in_the_settings_comes_with_its_fix() {
        let cases = [
            "INPUT_USE_BEDROCK=true INPUT_USE_VERTEX=true INPUT_USE_AZURE_OPENAI=yes",
            "INPUT_ANTHROPIC_ORGANIZATION_ID=o INPUT_OPENAI_IDENTITY_PROVIDER_ID=p",
            "INPUT_ANTHROPIC_FEDERATION_RULE_ID=r INPUT_ANTHROPIC_ORGANIZATION_ID=o",
            "INPUT_USE_BEDROCK=true INPUT_USE_AZURE_OPENAI=true",
            "INPUT_USE_BEDROCK=true AWS_REGION=elsewhere.example/",
            "INPUT_USE_BEDROCK=true AWS_REGION=us-east-1",
            "INPUT_USE_VERTEX=true GOOGLE_CLOUD_PROJECT=p CLOUD_ML_REGION=global",
            "INPUT_USE_FOUNDRY=true ANTHROPIC_FOUNDRY_RESOURCE=r",
            "INPUT_ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=gateway.example",
        ];
        insta::assert_snapshot!(describe(Place::Action, &cases), @r"
        both the `use_bedrock` input and the `use_vertex` input are on. Choose one cloud. | the `use_azure_openai` input is neither true nor false. Set it to `true`, or leave it out.
        federation with Anthropic needs the `anthropic_federation_rule_id` input. Copy it from the Claude Console. | federation with OpenAI needs the `openai_service_account_id` input. Copy it from your organization's settings at OpenAI.
        the job has no OIDC identity. Add `id-token: write` to its `permissions`. A `pull_request` run from a fork never gets one. | -
        Bedrock needs `AWS_REGION`. Set it under `env`, as in `AWS_REGION: us-east-1`. | Azure OpenAI needs `AZURE_OPENAI_ENDPOINT`. Set it under `env`, as in `AZURE_OPENAI_ENDPOINT: https://NAME.openai.azure.com`.
        `AWS_REGION` is not a plain name. Use only letters, digits, `-`, `_` and `.` in it. | -
        there is no credential for AWS. Set the `aws_role_to_assume` input, or run aws-actions/configure-aws-credentials first. Galley does not use the machine's own role. | -
        there is no credential for Google Cloud. Run google-github-actions/auth after the checkout and before Galley. Galley does not use the machine's own service account. | -
        there is no credential for Azure. Set `AZURE_CLIENT_ID` and `AZURE_TENANT_ID`, or `ANTHROPIC_FOUNDRY_API_KEY`, under `env`. Only the native action can see what azure/login has left on the runner. | -
        `ANTHROPIC_BASE_URL` is not a web address. Start it with `https://`. | -
        ");
    }
}
