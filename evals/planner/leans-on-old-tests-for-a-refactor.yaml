about: Asks for no new test when behaviour must stay.
role: planner
fixture: ../fixtures/shop
task: |
  # Name the magic number

  In `discount`, replace the literal 100 with a constant. Nothing may change for callers.
assert:
  - {answer: criteria, where: {evidence: existing_tests}}
  - {answer: criteria, where: {evidence: new_test}, at_most: 0}
min_pass_rate: 0.8

script:
  answer:
    status: ready
    goal: Name the 100 in `discount`.
    criteria:
      - {text: "`discount` uses a named constant.", evidence: review}
      - {text: "`discount` returns what it did.", evidence: existing_tests}
counterexamples:
  - answer:
      status: ready
      goal: Name the 100 in `discount`.
      criteria: [{text: "`discount` uses a named constant.", evidence: new_test}]
