# Run this with `galley run`, or paste it into an issue inside a yaml code block.
goal: Let slugify cap the length of a slug

acceptance_criteria:
  - id: AC1
    text: slugify(text, limit=n) returns at most n characters
    verification: Try a title that is much longer than the limit.
  - id: AC2
    text: A shortened slug never ends in a hyphen
  - id: AC3
    text: Calls without a limit return what they did before
    evidence: existing_tests
  - id: AC4
    text: The README shows the new parameter
    evidence: review

scope:
  allowed_paths: [textkit, tests, README.md]
  forbidden_paths: [textkit/legacy.py]

execution_policy:
  loop_budget: 3
