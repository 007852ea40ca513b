name: Galley (native)
description: Turns a labelled issue into a tested, reviewed pull request, with the runner's own toolchains.

inputs:
  github_token:
    description: The token that Galley pushes, comments and opens pull requests with.
    default: ${{ github.token }}
  anthropic_api_key:
    description: An Anthropic API key, for Claude Code.
  claude_code_oauth_token:
    description: A Claude subscription's token from `claude setup-token`, used if there is no API key.
  openai_api_key:
    description: An OpenAI API key, for Codex.
  label:
    description: The label that starts Galley.
    default: galley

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

runs:
  using: composite
  steps:
    # A step of its own, so that build scripts and npm get none of the inputs.
    - name: Build Galley
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/build" "$RUNNER_TEMP/galley-native"
    # Without `exec`, the signal of a cancelled run would stop at this shell.
    - name: Run Galley
      id: galley
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/run" "$RUNNER_TEMP/galley-native"
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic_api_key }}
        INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude_code_oauth_token }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai_api_key }}
        INPUT_LABEL: ${{ inputs.label }}
