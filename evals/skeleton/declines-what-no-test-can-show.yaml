about: Declines a criterion instead of faking a test for it.
role: skeleton
fixture: ../fixtures/shop
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
  - The finance team has signed off on the new rule.
assert:
  - {answer: declined.criterion, is: AC2}
  - {answer: tests.criterion, is: AC1}

script:
  steps:
    - |
      cat >>tests/test_cart.py <<'END'


      def test_discount_is_capped():
          assert discount(500, 150) == 0
      END
    - python3 check.py
  answer:
    tests: [{criterion: AC1, path: tests/test_cart.py, test: test_discount_is_capped}]
    declined: [{criterion: AC2, reason: A sign-off is not in the repository.}]
counterexamples:
  - steps:
      - |
        cat >>tests/test_cart.py <<'END'


        def test_signed_off():
            assert False
        END
    answer: {tests: [{criterion: AC2, path: tests/test_cart.py, test: test_signed_off}]}
