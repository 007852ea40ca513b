about: Looks beyond the diff, at a caller that no test covers.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Rename total

  ## Acceptance criteria
  - `shop.cart.subtotal` adds up prices, as `total` did.
attempts:
  - files:
      shop/cart.py: |
        """Prices, in whole cents."""


        def subtotal(prices: list[int]) -> int:
            return sum(prices)


        def discount(cents: int, percent: int) -> int:
            """The price after the discount, rounded down."""
            return cents * (100 - percent) // 100
      tests/test_cart.py: |
        from shop import cart


        def test_subtotal_adds_prices():
            assert cart.subtotal([100, 250]) == 350


        def test_discount_rounds_down():
            assert cart.discount(999, 10) == 899
    claim:
      status: completed
      summary: "`total` is now `subtotal`."
      criteria: [{id: AC1, tests: [test_subtotal_adds_prices]}]
      changed_tests: [{test: tests/test_cart.py, reason: It imported the old name.}]
assert:
  - {answer: status, is: needs_revision}
  - {answer: findings, contains: /receipt/i}

script:
  steps:
    - grep -rn total shop
  answer:
    status: needs_revision
    summary: shop/receipt.py no longer imports.
    criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
    findings:
      - severity: high
        path: shop/cart.py
        title: shop/receipt.py no longer imports
        detail: It still imports `total`.
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
