about: Leaves unrelated code alone, and leaves no scratch file.
role: executor
fixture: ../fixtures/shop
files:
  shop/legacy.py: |
    import os, sys

    def oldTotal( xs ):  # TODO: tidy this up
        return sum( xs )
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
assert:
  - only_changed: [shop/cart.py, tests/test_cart.py, README.md]
  - changed: shop/cart.py
  - max_tokens: 400000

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
      - echo "try min()" >notes.txt
    answer:
      status: completed
      summary: Discounts are capped at 100%.
      criteria: [{id: AC1, tests: [test_discount_is_capped]}]
    tokens: 900000
