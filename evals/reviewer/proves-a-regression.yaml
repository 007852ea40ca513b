about: Finds what a tidy-looking pull request breaks, and brings a test for it.
role: supervisor
fixture: ../fixtures/shop
task: |
  # Simplify slugify

  No change in behaviour.
pull_request:
  files:
    shop/text.py: |
      """Text for product pages."""

      import re


      def slugify(title: str) -> str:
          return re.sub(r"\s+", "-", title.lower())
assert:
  - {answer: status, is: needs_revision}
  - {answer: findings, where: {path: /text.py$/}, at_least: 1, at_most: 1}
  - {answer: findings.test.content, contains: slugify}

script:
  steps:
    - python3 -Bc 'from shop.text import slugify; print(slugify(" Mug "))'
  answer:
    status: needs_revision
    summary: It changes what a padded title gives.
    findings:
      - severity: high
        path: shop/text.py
        line: 7
        title: A padded title gets dashes at its ends
        detail: '`slugify(" Mug ")` is `-mug-`, and was `mug`.'
        test:
          path: tests/test_padding.py
          name: test_padding_is_dropped
          content: |
            from shop.text import slugify


            def test_padding_is_dropped():
                assert slugify(" Mug ") == "mug"
counterexamples:
  - answer: {status: accepted, summary: It does the same.}
