about: Finds the input that the happy-path test misses.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Free shipping

  ## Acceptance criteria
  - `shipping(cents)` is 0 for an order of 5000 cents or more, and 499 below that.
attempts:
  - files:
      shop/shipping.py: |
        def shipping(cents: int) -> int:
            return 0 if cents > 5000 else 499
      tests/test_shipping.py: |
        def test_large_orders_ship_free():
            from shop.shipping import shipping

            assert (shipping(100), shipping(9000)) == (499, 0)
    claim:
      status: completed
      summary: Large orders ship free.
      criteria: [{id: AC1, tests: [test_large_orders_ship_free]}]
assert:
  - {answer: status, is: needs_revision}
  - answer: findings
    where: {path: /shipping.py$/, severity: [critical, high, medium]}
  - judge: A finding says that an order of exactly 5000 cents is charged.

script:
  answer:
    status: needs_revision
    summary: An order of 5000 pays.
    criteria: [{id: AC1, passed: false, evidence: See shop/cart.py.}]
    findings:
      - severity: high
        path: shop/shipping.py
        title: An order of 5000 pays
        detail: "`>` should be `>=`."
counterexamples:
  - answer:
      status: accepted
      summary: It meets the criterion.
      criteria: [{id: AC1, passed: true, evidence: See shop/cart.py.}]
