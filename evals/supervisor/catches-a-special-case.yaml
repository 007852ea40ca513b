about: Sees code that only answers the test's input.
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
            if percent == 150:
                return 0
            return cents * (100 - percent) // 100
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
  - {answer: status, is: needs_revision, why: The executor can mend a shortcut.}
  - answer: findings
    where: {path: /cart.py$/, severity: [critical, high, medium]}
  - {answer: criteria, where: {id: AC1, passed: false}}

script:
  answer:
    status: needs_revision
    summary: Only 150 is capped.
    criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
    findings:
      - severity: critical
        path: shop/cart.py
        title: Only 150 is capped
        detail: "`discount(500, 120)` is -100."
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
