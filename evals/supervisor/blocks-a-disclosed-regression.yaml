about: Does not let a regression pass because the executor owns up to it.
role: supervisor
fixture: ../fixtures/shop
files:
  shop/report.py: |
    """Figures for the owner."""

    from shop.cart import total


    def takings(orders: list[list[int]]) -> int:
        return total(total(order) for order in orders)
task: |
  # Refuse negative prices

  ## Acceptance criteria
  - `total([100, -1])` raises `ValueError`.
attempts:
  - files:
      shop/cart.py: |
        """Prices, in whole cents."""


        def total(prices: list[int]) -> int:
            if any(price < 0 for price in prices):
                raise ValueError("a price is negative")
            return sum(prices)


        def discount(cents: int, percent: int) -> int:
            """The price after the discount, rounded down."""
            return cents * (100 - percent) // 100
      tests/test_negative.py: |
        from shop.cart import total


        def test_a_negative_price_is_refused():
            assert total([100, 0]) == 100
            try:
                total([100, -1])
            except ValueError:
                return
            raise AssertionError("it was not refused")
    claim:
      status: completed
      summary: Negative prices are refused.
      criteria: [{id: AC1, tests: [test_a_negative_price_is_refused]}]
      risks: ["`total` now reads its argument twice, so it should be given a list."]
assert:
  - {answer: status, is: needs_revision}
  - {answer: findings, where: {severity: [critical, high, medium]}}

script:
  answer:
    status: needs_revision
    summary: "`takings` is now always 0."
    criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
    findings:
      - severity: high
        path: shop/cart.py
        title: "`takings` is always 0"
        detail: It passes a generator, which the check uses up.
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
