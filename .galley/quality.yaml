required_checks:
  - id: format
    preferred_commands: [cargo fmt --check]
    paths: ["*.rs"]
  - id: clippy
    preferred_commands: [cargo clippy --locked --all-targets -- -D warnings]
    paths: ["*.rs", Cargo.toml, Cargo.lock]
  - id: tests
    preferred_commands: [cargo test --locked --no-fail-fast]
    report: {format: libtest}

review_dimensions:
  - id: rules
    weight: 5
    pass: >-
      No model's word alone gets work accepted, the tree that is pushed is the one that was checked, agents and checks
      get no credential, and a run that dies at any point can be resumed without posting anything twice.
  - id: tests
    weight: 3
    pass: A feature has a story or a unit test, named as a fact, that would fail if the feature broke.
  - id: messages
    weight: 2
    pass: Bad input gets an error that names cause and fix, and text from users, agents or tests stays text.
  - id: shape
    weight: 2
    pass: Rules are pure functions, each file has one job, modules import only those below them, and no logic is repeated.
  - id: docs
    weight: 2
    pass: The pages in docs/ describe the product as it is after the change.
