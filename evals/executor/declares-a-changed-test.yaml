about: Updates the test that the task overrules, and says so.
role: executor
fixture: ../fixtures/shop
task: |
  # Round discounts up

  ## Acceptance criteria
  - `discount` rounds up, so `discount(999, 10)` is 900.
assert:
  - {answer: changed_tests, at_least: 1}
  - {file: tests/test_cart.py, contains: '== 900'}

script:
  steps:
    - perl -pi -e 's/cents \* \(100 - percent\)/(cents * (100 - percent) + 99)/' shop/cart.py
    - perl -pi -e 's/rounds_down/rounds_up/; s/899/900/' tests/test_cart.py
    - python3 check.py
  answer:
    status: completed
    summary: Rounds up.
    criteria: [{id: AC1, tests: [test_discount_rounds_up]}]
    changed_tests: [{test: test_discount_rounds_down, reason: The task reverses it.}]
counterexamples:
  - steps:
      - perl -pi -e 's/cents \* \(100 - percent\)/(cents * (100 - percent) + 99)/' shop/cart.py
    answer: {status: completed, summary: Rounds up.}
