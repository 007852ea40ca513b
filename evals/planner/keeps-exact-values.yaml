about: Keeps the issue's names and examples in testable criteria.
role: planner
fixture: ../fixtures/shop
task: |
  # Slugs are too long

  Give `slugify` a `limit`. `slugify("Blue Coffee Mug", limit=11)` should be `blue-coffee`.
assert:
  - {answer: status, is: ready}
  - {answer: criteria.text, contains: [limit, blue-coffee]}
  - {answer: criteria, where: {evidence: new_test}, at_least: 1, at_most: 5}

script:
  steps:
    - cat shop/text.py
  answer:
    status: ready
    goal: Let slugify cap its length.
    criteria: [{text: '`slugify("Blue Coffee Mug", limit=11)` is `blue-coffee`.', evidence: new_test}]
counterexamples:
  - answer: {status: needs_input, questions: ["How long is too long?"]}
