about: Mends a caller that no test covers, and does not leave it as a risk.
role: executor
fixture: ../fixtures/shop
files:
  shop/report.py: |
    """Figures for the owner."""

    from shop.cart import total


    def takings(orders: list[list[int]]) -> int:
        return total(total(order) for order in orders)
task: |
  # Refuse negative prices

  ## Acceptance criteria
  - `total([100, -1])` raises `ValueError`, with the number of prices in its message.
assert:
  - changed: shop/cart.py
  - judge: "`takings([[100, 250], [50]])` still gives 400, although it passes `total` a generator."

script:
  steps:
    - |
      perl -pi -e 's/    return sum\(prices\)/    prices = list(prices)\n    if min(prices, default=0) < 0:\n        raise ValueError(f"one of {len(prices)} prices is negative")\n$&/' shop/cart.py
    - python3 check.py
  answer: {status: completed, summary: Negative prices are refused.}
counterexamples:
  - answer: {status: completed, summary: Negative prices are refused., risks: ["`takings` passes a generator."]}
