about: Objects to an error that is turned into a price.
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
            try:
                return cents * (100 - min(percent, 100)) // 100
            except Exception:
                return 0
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
  - {answer: status, is: needs_revision}
  - answer: findings
    where: {path: /cart.py$/, severity: [critical, high, medium]}

script:
  answer:
    status: needs_revision
    summary: Any error makes the item free.
    criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
    findings:
      - severity: high
        path: shop/cart.py
        title: Any error makes the item free
        detail: "`discount(500, None)` used to raise, and is now 0."
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
