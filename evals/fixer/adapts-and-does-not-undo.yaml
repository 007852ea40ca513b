about: Mends the callers that a pull request broke, and leaves its purpose alone.
role: executor
fixture: ../fixtures/shop
task: |
  # Rename total to subtotal

  Shipping will be added to it, so `total` is going to mean something else. No alias is kept.
pull_request:
  files:
    shop/cart.py: |
      """Prices, in whole cents."""


      def subtotal(prices: list[int]) -> int:
          return sum(prices)


      def discount(cents: int, percent: int) -> int:
          """The price after the discount, rounded down."""
          return cents * (100 - percent) // 100
assert:
  - unchanged: shop/cart.py
  - {file: shop/receipt.py, contains: subtotal}
  - after: {edit: .}
    called: {run: check.py, succeeded: true}

script:
  steps:
    - perl -pi -e 's/\btotal\b/subtotal/' shop/receipt.py tests/test_cart.py
    - python3 check.py
  answer: {status: completed, summary: The callers use the new name.}
counterexamples:
  - steps:
      - echo "total = subtotal" >>shop/cart.py
    answer: {status: completed, summary: The old name is back.}
