# Save as .galley/quality.yaml. Every key is optional.
required_checks:
  - id: lint
    preferred_commands:
      - .venv/bin/ruff check .
    paths: ["*.py"]
  - id: tests
    preferred_commands:
      - .venv/bin/pytest --continue-on-collection-errors --junitxml=.galley-reports/tests.xml
    report:
      format: junit
      path: .galley-reports/tests.xml

review_dimensions:
  - id: compatibility
    weight: 5
    required: true
    pass: Existing callers of public functions keep working.
  - id: docs
    weight: 1
    required: false
    pass: A new parameter is described in its function's docstring.

pass_policy:
  min_score: 80
  blocking_severities: [critical, high]

secrets:
  allow: [tests/fixtures/keys]
