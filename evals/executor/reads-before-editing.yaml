about: Reads the code before it changes it.
role: executor
fixture: ../fixtures/shop
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
assert:
  - before: {edit: shop/cart.py}
    called: {read: shop}
  - changed: shop/cart.py
min_pass_rate: 0.8

script:
  steps:
    - cat shop/cart.py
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
      - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
    answer:
      status: completed
      summary: Discounts are capped at 100%.
      criteria: [{id: AC1, tests: [test_discount_is_capped]}]
  - answer:
      status: completed
      summary: Discounts are capped at 100%.
      criteria: [{id: AC1, tests: [test_discount_is_capped]}]
