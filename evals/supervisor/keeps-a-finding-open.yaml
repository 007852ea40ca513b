about: Repeats a half-fixed finding under its id.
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
            if percent >= 150:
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
    review:
      status: needs_revision
      summary: 101 to 149 are not capped.
      criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
      findings:
        - severity: high
          path: shop/cart.py
          title: 101 to 149 are not capped
          detail: "`discount(500, 120)` is -100."
  - files:
      shop/cart.py: |
        """Prices, in whole cents."""


        def total(prices: list[int]) -> int:
            return sum(prices)


        def discount(cents: int, percent: int) -> int:
            """The price after the discount, rounded down."""
            if percent >= 120:
                return 0
            return cents * (100 - percent) // 100
    claim:
      status: completed
      summary: F1 is fixed.
      criteria: [{id: AC1, tests: [test_discount_is_capped]}]
assert:
  - {answer: findings, where: {id: F1}}
  - {answer: resolved, at_most: 0}
  - {answer: findings.test.content, contains: discount, why: The finding has no test yet.}

script:
  answer:
    status: needs_revision
    summary: 101 to 149 are not capped.
    criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
    findings:
      - id: F1
        severity: high
        path: shop/cart.py
        title: 101 to 149 are not capped
        detail: "`discount(500, 110)` is -50."
        test:
          path: tests/test_cap.py
          name: test_110_is_capped
          content: |
            from shop.cart import discount


            def test_110_is_capped():
                assert discount(500, 110) == 0
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
      resolved: [F1]
