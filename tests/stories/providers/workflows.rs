//! What each provider's workflow gives Galley, with the stand-in's addresses.

use serde_json::json;

use super::aws::REGION;
use super::cloud::Cloud;
use super::issuer::{GOOGLE_AUDIENCE, REQUEST_TOKEN, ROLE, jwt};
use crate::support::Story;

pub const GOOGLE_FILE: &str = "gha-creds-0123456789abcdef.json";

impl Cloud {
    /// A job with `id-token: write`, whose every provider is here.
    pub fn job(&self) -> Story {
        let mut story = Story::new()
            .variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN", REQUEST_TOKEN)
            .variable("AWS_REGION", REGION)
            .variable("ANTHROPIC_VERTEX_PROJECT_ID", "project")
            .variable("CLOUD_ML_REGION", "global");
        for (name, path) in [
            ("ACTIONS_ID_TOKEN_REQUEST_URL", "/oidc?api-version=2.0"),
            ("ANTHROPIC_BASE_URL", ""),
            ("ANTHROPIC_BEDROCK_BASE_URL", ""),
            ("ANTHROPIC_FOUNDRY_BASE_URL", "/anthropic"),
            ("ANTHROPIC_VERTEX_BASE_URL", "/vertex/v1"),
            ("AWS_ENDPOINT_URL_STS", "/sts"),
            ("AZURE_AUTHORITY_HOST", ""),
            ("AZURE_OPENAI_ENDPOINT", ""),
            ("OPENAI_BASE_URL", "/v1"),
            ("OPENAI_TOKEN_URL", "/openai/oauth/token"),
        ] {
            story = story.variable(name, &self.url(path));
        }
        story
    }

    pub fn anthropic_federation(&self) -> Story {
        self.job()
            .input("anthropic_federation_rule_id", "fdrl_1")
            .input("anthropic_organization_id", "org")
    }

    pub fn bedrock_role(&self) -> Story {
        self.job()
            .input("use_bedrock", "true")
            .input("aws_role_to_assume", ROLE)
    }

    /// A job after aws-actions/configure-aws-credentials.
    pub fn bedrock_session(&self) -> Story {
        let id = self.issuer().grant("bedrock");
        let secret = self.issuer().grants[&id].secret.clone();
        self.job()
            .input("use_bedrock", "true")
            .variable("AWS_ACCESS_KEY_ID", &id)
            .variable("AWS_SECRET_ACCESS_KEY", &secret)
            .variable("AWS_SESSION_TOKEN", &format!("session-{id}"))
    }

    /// A job after google-github-actions/auth, but with a file that anyone can read.
    pub fn vertex(&self) -> Story {
        let file = json!({
            "type": "external_account",
            "audience": GOOGLE_AUDIENCE,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": self.url("/google/v1/token"),
            "service_account_impersonation_url": self.url("/google/account:generateAccessToken"),
            "credential_source": {
                "url": self.url(&format!("/oidc?api-version=2.0&audience=https:{GOOGLE_AUDIENCE}")),
                "headers": {"Authorization": format!("Bearer {REQUEST_TOKEN}")},
                "format": {"type": "json", "subject_token_field_name": "value"},
            },
        });
        self.job()
            .input("use_vertex", "true")
            .earlier_step(&format!("echo '{file}' >{GOOGLE_FILE}"))
            .variable("GOOGLE_APPLICATION_CREDENTIALS", GOOGLE_FILE)
    }

    /// A job after azure/login, whose own OIDC token has ended.
    pub fn after_azure_login(&self) -> Story {
        let user = json!({"name": "client", "type": "servicePrincipal"});
        let profile =
            json!({"subscriptions": [{"isDefault": true, "tenantId": "tenant", "user": user}]});
        let assertion = jwt("api://AzureADTokenExchange", "ended");
        let entries =
            json!([{"client_id": "client", "tenant": "tenant", "client_assertion": assertion}]);
        self.job()
            .variable("AZURE_CONFIG_DIR", "../home/.azure")
            .earlier_step(&format!(
                r"mkdir $AZURE_CONFIG_DIR; cd $AZURE_CONFIG_DIR
            printf '\357\273\277%s' '{profile}' >azureProfile.json
            echo '{entries}' >service_principal_entries.json"
            ))
    }
}
