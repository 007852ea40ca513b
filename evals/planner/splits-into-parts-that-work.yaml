about: Splits on request into parts that each deliver something, with the last joining them.
role: planner
fixture: ../fixtures/shop
task: |
  # Checkout

  We need tax (a rate for each of DE, FR and NL), coupon codes (a percent or a fixed amount, with an expiry date), and a
  `checkout(prices, country, coupon, today)` that applies the coupon, then the tax, and returns the receipt. The rates are
  19, 20 and 21 percent. Round down. An unknown country or an expired coupon raises `ValueError`. No total is below zero.
request: Split this into small pull requests.
assert:
  - {answer: tasks, at_least: 3, at_most: 4}
  - {answer: tasks, where: {skeleton: true}, at_least: 1, at_most: 1}
  - judge: Each task's criteria ask for working behaviour, tax and coupons do not wait for each other, and the last task joins them.

script:
  answer:
    status: ready
    goal: Add a checkout with tax and coupons.
    tasks:
      - {id: tax, title: Add tax, goal: Tax by country., criteria: [{text: "`tax(100, 'DE')` is 19.", evidence: new_test}]}
      - {id: coupons, title: Add coupons, goal: Coupons., criteria: [{text: An expired coupon raises., evidence: new_test}]}
      - id: checkout
        title: Add checkout
        goal: Join them.
        after: [tax, coupons]
        skeleton: true
        criteria: [{text: "`checkout` applies the coupon, then the tax.", evidence: new_test}]
counterexamples:
  - answer:
      status: ready
      goal: Add a checkout.
      criteria: [{text: It all works., evidence: new_test}]
