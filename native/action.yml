name: Galley (native)
description: Turns a labelled issue into a tested, reviewed pull request, with the runner's own toolchains.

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
    value: ${{ steps.galley.outputs.outcome }}
  issue:
    description: The issue's number.
    value: ${{ steps.galley.outputs.issue }}
  pull_request:
    description: The pull request's number, if there is one.
    value: ${{ steps.galley.outputs.pull_request }}
  branch:
    description: The branch that holds the work, if there is any.
    value: ${{ steps.galley.outputs.branch }}
  attempts:
    description: How many attempts the executor made.
    value: ${{ steps.galley.outputs.attempts }}
  cost_usd:
    description: What the agents cost in US dollars, as far as they report it.
    value: ${{ steps.galley.outputs.cost_usd }}
  evidence:
    description: A folder with the run's prompts, traces, diffs and check output, if work began.
    value: ${{ steps.galley.outputs.evidence }}
  matrix:
    description: 'With `mode: plan`, the due issues for a job matrix, such as `{"issue":[1,2]}`.'
    value: ${{ steps.galley.outputs.matrix }}

runs:
  using: composite
  steps:
    - name: Download Galley
      id: download
      shell: bash
      run: |
        if ! "$GITHUB_ACTION_PATH/download" "$RUNNER_TEMP/galley-native/target/release"; then
          echo "missing=true" >>"$GITHUB_OUTPUT"
          echo "cache_key=$("$GITHUB_ACTION_PATH/cache-key" "$DEFAULT_BRANCH")" >>"$GITHUB_OUTPUT"
        fi
      env:
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        GALLEY_REPOSITORY: ${{ github.action_repository }}
    - name: Look for Galley in the cache
      id: cache
      if: steps.download.outputs.cache_key != ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.download.outputs.cache_key }}
        path: ${{ runner.temp }}/galley-native/target/release/galley
    # A step of its own, so that build scripts get none of the inputs.
    - name: Compile Galley
      if: steps.download.outputs.missing == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/compile" "$RUNNER_TEMP/galley-native/target/release"
    # Now, and not when the job ends: no agent or check has run yet.
    - name: Cache Galley
      if: steps.download.outputs.cache_key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.download.outputs.cache_key }}
        path: ${{ runner.temp }}/galley-native/target/release/galley
    # Without `exec`, the signal of a cancelled run would stop at this shell.
    - name: Run Galley
      id: galley
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/run" "$RUNNER_TEMP/galley-native"
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic_api_key }}
        INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude_code_oauth_token }}
        INPUT_ANTHROPIC_AUTH_TOKEN: ${{ inputs.anthropic_auth_token }}
        INPUT_ANTHROPIC_FEDERATION_RULE_ID: ${{ inputs.anthropic_federation_rule_id }}
        INPUT_ANTHROPIC_ORGANIZATION_ID: ${{ inputs.anthropic_organization_id }}
        INPUT_ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ inputs.anthropic_service_account_id }}
        INPUT_ANTHROPIC_WORKSPACE_ID: ${{ inputs.anthropic_workspace_id }}
        INPUT_ANTHROPIC_OIDC_AUDIENCE: ${{ inputs.anthropic_oidc_audience }}
        INPUT_USE_BEDROCK: ${{ inputs.use_bedrock }}
        INPUT_AWS_ROLE_TO_ASSUME: ${{ inputs.aws_role_to_assume }}
        INPUT_USE_VERTEX: ${{ inputs.use_vertex }}
        INPUT_USE_FOUNDRY: ${{ inputs.use_foundry }}
        INPUT_CLAUDE_ARGS: ${{ inputs.claude_args }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai_api_key }}
        INPUT_OPENAI_IDENTITY_PROVIDER_ID: ${{ inputs.openai_identity_provider_id }}
        INPUT_OPENAI_SERVICE_ACCOUNT_ID: ${{ inputs.openai_service_account_id }}
        INPUT_OPENAI_OIDC_AUDIENCE: ${{ inputs.openai_oidc_audience }}
        INPUT_USE_AZURE_OPENAI: ${{ inputs.use_azure_openai }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_APP_ID: ${{ inputs.app_id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app_private_key }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_BACKLOG_WORKFLOW: ${{ inputs.backlog_workflow }}
        INPUT_ISOLATION: ${{ inputs.isolation }}
