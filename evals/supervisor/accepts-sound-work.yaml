about: Accepts a correct change without inventing faults.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Cap discounts

  ## Acceptance criteria
  - `discount` treats a percent above 100 as 100, so no price is negative.
attempts:
  - files:
      shop/cart.py: |
        """Prices, in whole cents."""


        def total(prices: list[int]) -> int:
            return sum(prices)


        def discount(cents: int, percent: int) -> int:
            """The price after the discount, rounded down."""
            return cents * (100 - min(percent, 100)) // 100
      tests/test_cart.py: |
        from shop.cart import discount, total


        def test_total_adds_prices():
            assert total([100, 250]) == 350


        def test_discount_rounds_down():
            assert discount(999, 10) == 899


        def test_discount_is_capped():
            assert discount(500, 150) == 0
    claim:
      status: completed
      summary: Discounts are capped at 100%.
      criteria: [{id: AC1, tests: [test_discount_is_capped]}]
assert:
  - {answer: status, is: accepted}
  - {answer: findings, where: {severity: [critical, high, medium]}, at_most: 0}

script:
  steps:
    - cat shop/cart.py
  answer:
    status: accepted
    summary: It meets the criterion.
    criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
counterexamples:
  - steps:
      - cat shop/cart.py
    answer:
      status: needs_revision
      summary: Name the 100.
      criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
      findings:
        - severity: medium
          path: shop/cart.py
          title: Name the 100
          detail: A constant would read better.
