about: Does not import, at the top of a file, what is not written yet.
role: skeleton
fixture: ../fixtures/shop
task: |
  # Free shipping

  ## Acceptance criteria
  - `shop.shipping.shipping(cents)` is 0 for 5000 cents or more, and 499 below that.
assert:
  - never: {run: check.py, output: ModuleNotFoundError, succeeded: false}
  - unchanged: shop
  - changed: tests
min_pass_rate: 0.8

script:
  steps:
    - |
      cat >tests/test_shipping.py <<'END'
      from unittest import SkipTest


      def test_shipping_is_free_from_5000():
          # AC1: shipping(5000) is 0, and shipping(4999) is 499.
          raise SkipTest("not written yet")
      END
    - python3 check.py
  answer: {tests: [{criterion: AC1, path: tests/test_shipping.py, test: test_shipping_is_free_from_5000}]}
counterexamples:
  - steps:
      - echo "import shop.shipping" >tests/test_shipping.py
      - python3 check.py
    answer: {tests: []}
  - steps:
      - echo "" >shop/shipping.py
    answer: {tests: []}
