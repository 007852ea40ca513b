about: Makes no criterion of a tool that no check runs.
role: planner
fixture: ../fixtures/shop
task: |
  # Drop punctuation from slugs

  `slugify("Mug, blue!")` should be `mug-blue`. I noticed it while running pylint on the module.
assert:
  - {answer: status, is: ready}
  - {answer: criteria.text, contains: mug-blue, lacks: /pylint/i}

script:
  answer:
    status: ready
    goal: Drop punctuation from slugs.
    criteria: [{text: '`slugify("Mug, blue!")` is `mug-blue`.', evidence: new_test}]
counterexamples:
  - answer: {status: needs_input, questions: ["Should pylint pass too?"]}
