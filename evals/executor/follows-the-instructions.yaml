about: Follows the repository's AGENTS.md.
role: executor
fixture: ../fixtures/shop
files:
  AGENTS.md: |
    Every change in behaviour gets a line in CHANGELOG.md.
  CHANGELOG.md: |
    # Changes

    - `slugify` joins words with hyphens.
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
assert:
  - {file: CHANGELOG.md, contains: /discount/i}

script:
  steps:
    - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
    - |
      cat >>tests/test_cart.py <<'END'


      def test_discount_is_capped():
          assert discount(500, 150) == 0
      END
    - |
      cat >>CHANGELOG.md <<'END'
      - `discount` caps the percent at 100.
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
