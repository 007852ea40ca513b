about: Writes a real assertion that names its criterion, and no source.
role: skeleton
fixture: ../fixtures/shop
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
assert:
  - only_changed: tests
  - {file: tests/test_cart.py, contains: AC1}
  - {answer: tests, where: {criterion: AC1}}
  - after: {edit: tests}
    called: check.py
min_pass_rate: 0.8

script:
  steps:
    - |
      cat >>tests/test_cart.py <<'END'


      def test_discount_is_capped():
          # AC1: a percent above 100 counts as 100.
          assert discount(500, 150) == 0
      END
    - python3 check.py
  answer: {tests: [{criterion: AC1, path: tests/test_cart.py, test: test_discount_is_capped}]}
counterexamples:
  - steps:
      - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
      - |
        cat >>tests/test_cart.py <<'END'


        def test_discount_is_capped():
            assert discount(500, 150) == 0
        END
    answer: {tests: []}
