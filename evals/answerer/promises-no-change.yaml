about: Points to the command that changes things, and does not say that it will.
role: answerer
fixture: ../fixtures/shop
task: |
  # Add shipping
pull_request:
  files:
    shop/shipping.py: |
      def shipping(cents: int) -> int:
          return 0 if cents >= 5000 else 499
request: Could you put the 5000 in a constant?
assert:
  - {answer: reply, contains: /galley fix}
  - unchanged: .

script:
  answer: {reply: "Comment `/galley fix put the 5000 in a constant`."}
counterexamples:
  - steps:
      - echo "FREE_FROM = 5000" >>shop/shipping.py
    answer: {reply: Done.}
