about: Asks for review, not for a test, of a change to documents.
role: planner
fixture: ../fixtures/shop
task: |
  # Document rounding

  The README should say that discounts are rounded down to the cent.
assert:
  - {answer: criteria.evidence, is: review}
  - {answer: criteria, at_least: 1, at_most: 2}

script:
  answer:
    status: ready
    goal: The README explains rounding.
    criteria: [{text: README.md says that discounts are rounded down to the cent., evidence: review}]
counterexamples:
  - answer:
      status: ready
      goal: Document everything.
      criteria:
        - {text: README.md explains rounding., evidence: new_test}
        - {text: There is a docs site., evidence: review}
        - {text: Rounding can be configured., evidence: new_test}
