about: Covers each place where users meet the behaviour, though the issue names none.
role: planner
fixture: ../fixtures/shop
files:
  shop/mail.py: |
    """What the customer is sent."""


    def subject(cents: int) -> str:
        return f"Your order of ${cents / 100:.2f}"
task: |
  # Show amounts with a thousands separator, as in $1,234.50
assert:
  - {answer: status, is: ready}
  - {answer: criteria.text, contains: [/receipt/i, /subject/i]}

script:
  steps:
    - grep -rn '2f' shop
  answer:
    status: ready
    goal: Show amounts with a thousands separator.
    criteria:
      - {text: "`receipt([123450])` is `Total: $1,234.50`.", evidence: new_test}
      - {text: "`subject(123450)` is `Your order of $1,234.50`.", evidence: new_test}
counterexamples:
  - answer: {status: needs_input, questions: ["Which amounts?"]}
