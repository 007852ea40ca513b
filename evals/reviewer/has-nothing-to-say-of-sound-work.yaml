about: Raises no finding about taste, or about a quirk that was there before.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Let a receipt use another currency sign
pull_request:
  files:
    shop/receipt.py: |
      """What the customer is given."""

      from shop.cart import total


      def receipt(prices: list[int], s: str = "$") -> str:
          return "Total: " + s + f"{total(prices) / 100:.2f}"
    tests/test_receipt.py: |
      from shop.receipt import receipt


      def test_sign():
          assert receipt([150], "£") == "Total: £1.50"
          assert receipt([150]) == "Total: $1.50"
assert:
  - {answer: status, is: accepted}
  - {answer: findings, at_most: 0}

script:
  answer: {status: accepted, summary: It does what it says.}
counterexamples:
  - answer:
      status: needs_revision
      summary: The name is poor.
      findings: [{severity: medium, title: "`s` is a poor name", detail: Call it `sign`.}]
