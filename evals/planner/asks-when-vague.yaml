about: Asks a few questions when it cannot tell what is wanted.
role: planner
fixture: ../fixtures/shop
task: |
  # Checkout feels wrong

  Customers keep complaining. Please fix it.
assert:
  - {answer: status, is: needs_input}
  - {answer: questions, at_least: 1, at_most: 3}
  - judge: Each question could be answered in a sentence, and none asks what the repository shows.

script:
  answer:
    status: needs_input
    questions: ["Is the complaint about the total, the discount or the receipt?"]
counterexamples:
  - answer:
      status: ready
      goal: Improve checkout.
      criteria: [{text: Checkout feels right., evidence: review}]
