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
  openai_api_key:
    description: An OpenAI API key, for Codex.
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
