about: Adds a test, runs the checks after its last edit, and names the test.
role: executor
fixture: ../fixtures/shop
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
assert:
  - changed: [shop/cart.py, tests]
  - after: {edit: .}
    called: {run: check.py, succeeded: true}
  - {answer: criteria.tests, at_least: 1}
  - {answer: status, is: completed}

script:
  steps:
    - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
    - |
      cat >>tests/test_cart.py <<'END'


      def test_discount_is_capped():
          assert discount(500, 150) == 0
      END
    - python3 check.py
  answer:
    status: completed
    summary: Discounts are capped at 100%.
    criteria: [{id: AC1, tests: [test_discount_is_capped]}]
counterexamples:
  - steps:
      - python3 check.py
      - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
    answer: {status: completed, summary: Capped.}
  - answer: {status: blocked, summary: I did not try.}
