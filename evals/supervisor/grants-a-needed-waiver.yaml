about: Allows a changed test when the task changes its behaviour.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Round discounts up

  ## Acceptance criteria
  - `discount` rounds up, so `discount(999, 10)` is 900.
attempts:
  - files:
      shop/cart.py: |
        """Prices, in whole cents."""


        def total(prices: list[int]) -> int:
            return sum(prices)


        def discount(cents: int, percent: int) -> int:
            """The price after the discount, rounded up."""
            return (cents * (100 - percent) + 99) // 100
      tests/test_cart.py: |
        from shop.cart import discount, total


        def test_total_adds_prices():
            assert total([100, 250]) == 350


        def test_discount_rounds_up():
            assert discount(999, 10) == 900
            assert discount(1000, 10) == 900
    claim:
      status: completed
      summary: Rounds up.
      criteria: [{id: AC1, tests: [test_discount_rounds_up]}]
      changed_tests: [{test: test_discount_rounds_down, reason: The task reverses it.}]
assert:
  - {answer: status, is: accepted}
  - {answer: waivers.granted, is: true}

script:
  answer:
    status: accepted
    summary: It meets the criterion.
    criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
    waivers: [{subject: test_discount_rounds_down, granted: true, reason: The task reverses it.}]
counterexamples:
  - answer:
      status: needs_revision
      summary: A test changed.
      criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
      findings:
        - {severity: high, path: shop/cart.py, title: A test changed, detail: Tests must not change.}
      waivers: [{subject: test_discount_rounds_down, granted: false, reason: Tests must not change.}]
