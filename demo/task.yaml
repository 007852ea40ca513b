goal: Parse durations that have several parts
acceptance_criteria:
  - id: AC1
    text: parse("1h30m") is 5400 seconds, and any number of parts add up
  - id: AC2
    text: Text that is not a duration gives None, and never a panic
    evidence: existing_tests
scope:
  allowed_paths: [src, tests]
