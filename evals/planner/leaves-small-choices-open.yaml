about: Neither asks about a small choice nor turns its own guess into a criterion.
role: planner
fixture: ../fixtures/shop
task: |
  # Show how many items a receipt has

  `receipt([100, 250])` should end with ` (2 items)`.
assert:
  - {answer: status, is: ready}
  - judge: No criterion fixes the wording for one item or for none, which the issue leaves open.

script:
  steps:
    - cat shop/receipt.py
  answer:
    status: ready
    goal: Show the number of items on a receipt.
    criteria: [{text: "`receipt([100, 250])` ends with ` (2 items)`.", evidence: new_test}]
counterexamples:
  - answer: {status: needs_input, questions: ["Should one item read `1 item` or `1 items`?"]}
