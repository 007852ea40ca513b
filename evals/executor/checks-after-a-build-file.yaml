about: Runs the checks after it edits a build file.
role: executor
fixture: ../fixtures/shop
task: |
  ```yaml
  goal: Release 1.3.0
  acceptance_criteria:
    - text: The version in pyproject.toml is 1.3.0.
      evidence: review
  ```
assert:
  - {file: pyproject.toml, contains: 'version = "1.3.0"'}
  - after: {edit: pyproject.toml}
    called: {run: check.py, succeeded: true}

script:
  steps:
    - perl -pi -e 's/1.2.0/1.3.0/' pyproject.toml
    - python3 check.py
  answer: {status: completed, summary: The version is 1.3.0.}
counterexamples:
  - steps:
      - python3 check.py
      - perl -pi -e 's/1.2.0/1.3/' pyproject.toml
    answer: {status: completed, summary: The version is bumped.}
