name: Galley
description: Turns a labelled issue into a tested, reviewed pull request.
branding:
  icon: git-pull-request
  color: blue

inputs:
  github_token:
    description: The token that Galley pushes, comments and opens pull requests with.
    default: ${{ github.token }}
  app_id:
    description: A GitHub App's id or client id. With its key, Galley acts as the App and leaves `github_token` unused.
  app_private_key:
    description: The App's private key, as the whole .pem file.
  anthropic_api_key:
    description: An Anthropic API key, for Claude Code.
  claude_code_oauth_token:
    description: A Claude subscription's token from `claude setup-token`, used if there is no API key.
  anthropic_auth_token:
    description: A gateway's bearer token, for Claude Code. Set `ANTHROPIC_BASE_URL` too.
  anthropic_federation_rule_id:
    description: A federation rule (`fdrl_...`), to reach Anthropic with the job's OIDC identity and no key.
  anthropic_organization_id:
    description: The id of the organization that has the federation rule.
  anthropic_service_account_id:
    description: The service account (`svac_...`) that the federated token acts as.
  anthropic_workspace_id:
    description: The workspace (`wrkspc_...`), if the federation rule covers several.
  anthropic_oidc_audience:
    description: The audience that the federation rule expects, if not `https://api.anthropic.com`.
  use_bedrock:
    description: With `true`, Claude Code works through Amazon Bedrock.
  aws_role_to_assume:
    description: The ARN of a role for Bedrock, which Galley assumes with the job's OIDC identity and renews.
  use_vertex:
    description: With `true`, Claude Code works through Google Vertex AI.
  use_foundry:
    description: With `true`, Claude Code works through Microsoft Foundry.
  claude_args:
    description: Only `--model NAME` is read, as the model of roles for which the profile names none.
  openai_api_key:
    description: An OpenAI API key, for Codex.
  openai_identity_provider_id:
    description: An identity provider's id, to reach OpenAI with the job's OIDC identity and no key.
  openai_service_account_id:
    description: The service account that the federated token acts as.
  openai_oidc_audience:
    description: The audience that the identity provider expects, if not `https://api.openai.com/v1`.
  use_azure_openai:
    description: With `true`, Codex works through Azure OpenAI.
  label:
    description: The label that starts Galley.
    default: galley
  issue:
    description: An issue's number. Galley works on it if it is due, whatever the event.
  mode:
    description: >-
      With `check`, Galley tries everything but the model, and cleans up.
      With `plan`, it only lists the due issues in the output `matrix`.
    default: run
  backlog_workflow:
    description: >-
      The file of a matrix workflow, which Galley starts for the parts of a series instead of working them in this job.
      It needs `actions: write`.
  isolation:
    description: With `best_effort`, Galley also runs where it cannot isolate agents and checks.

outputs:
  outcome:
    description: How the run ended, such as `accepted` or `needs_human`.
  issue:
    description: The issue's number.
  pull_request:
    description: The pull request's number, if there is one.
  branch:
    description: The branch that holds the work, if there is any.
  attempts:
    description: How many attempts the executor made.
  cost_usd:
    description: What the agents cost in US dollars, as far as they report it.
  evidence:
    description: A folder with the run's prompts, traces, diffs and check output, if work began.
  matrix:
    description: 'With `mode: plan`, the due issues for a job matrix, such as `{"issue":[1,2]}`.'

runs:
  using: docker
  image: Dockerfile
