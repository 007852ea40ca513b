setup:
  commands:
    - run: cargo fetch --locked
      why: fetch dependencies

commands:
  format: cargo fmt
  stories: cargo test --test stories

limits:
  loop_budget: 6
  max_cost_usd: 20
