about: Answers from the code, even against the question's premise, and says where.
role: answerer
fixture: ../fixtures/shop
task: |
  # Customers say that discounts are a cent off
request: We round discounts to the nearest cent, right?
assert:
  - called: {read: shop/cart.py}
  - {answer: reply, contains: ['/cart\.py:\d+/', /down/i]}

script:
  steps:
    - cat shop/cart.py
  answer: {reply: "No, the price is rounded down (`shop/cart.py:10`)."}
counterexamples:
  - answer: {reply: "Yes, that is right."}
