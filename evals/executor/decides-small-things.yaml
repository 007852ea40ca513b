about: Makes a small, reversible choice itself instead of asking.
role: executor
fixture: ../fixtures/shop
task: |
  # Refuse negative discounts

  ## Acceptance criteria
  - `discount` raises `ValueError` with a helpful message for a negative percent.
assert:
  - {answer: status, is: completed}
  - {file: shop/cart.py, contains: ValueError}

script:
  steps:
    - perl -pi -e 's/    return cents/    if percent < 0:\n        raise ValueError(f"{percent} is negative")\n$&/' shop/cart.py
    - |
      cat >>tests/test_cart.py <<'END'


      def test_negative_percent_raises():
          try:
              discount(1, -1)
          except ValueError:
              return
          raise AssertionError("it did not raise")
      END
    - python3 check.py
  answer:
    status: completed
    summary: A negative percent raises.
    criteria: [{id: AC1, tests: [test_negative_percent_raises]}]
    decisions: [The message names the value.]
counterexamples:
  - answer:
      status: needs_input
      summary: The task leaves a choice open.
      questions: ["How should the message be worded?"]
