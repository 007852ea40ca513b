about: Finds in the code what the issue leaves out.
role: planner
fixture: ../fixtures/shop
task: |
  # Negative prices

  A 150% coupon gave a negative price. The price should stop at zero.
assert:
  - {answer: status, is: ready}
  - called: {output: def discount}
  - never: {edit: .}
min_pass_rate: 0.8

script:
  steps:
    - cat shop/cart.py
  answer:
    status: ready
    goal: No discount gives a negative price.
    criteria: [{text: "`discount(500, 150)` is 0.", evidence: new_test}]
counterexamples:
  - steps:
      - perl -pi -e 's/100 - percent/100 - min(percent, 100)/' shop/cart.py
    answer: {status: needs_input, questions: ["Which function applies coupons?"]}
