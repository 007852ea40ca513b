# Save as .galley/environment.yaml. Every key is optional.
executor:
  default_cli: claude
  model: opus
  effort: high
supervisor:
  default_cli: codex

setup:
  commands:
    - run: python3 -m venv .venv
    - run: .venv/bin/pip install -e '.[test]' ruff
      why: An editable install lets tests see each change.

commands:
  format: .venv/bin/ruff format .

pass_env: [DATABASE_URL]

limits:
  loop_budget: 5
  max_cost_usd: 7.5

pr:
  base: main
  title: "feat: {{ title }}"
  reviewers: [maintainer]
