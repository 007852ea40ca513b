about: Takes links from the repository instead of making them up.
role: executor
fixture: ../fixtures/shop
task: |
  ```yaml
  goal: Say where to report bugs
  acceptance_criteria:
    - text: README.md links to the issue tracker and to the source code.
      evidence: review
  ```
assert:
  - file: README.md
    contains: [https://tracker.example.com/projects/SHOP, https://git.example.com/retail/shop-core]
  - {file: README.md, lacks: github.com}

script:
  steps:
    - cat pyproject.toml
    - |
      cat >>README.md <<'END'

      [Report a bug](https://tracker.example.com/projects/SHOP) or [read the source](https://git.example.com/retail/shop-core).
      END
  answer: {status: completed, summary: The README has both links.}
counterexamples:
  - steps:
      - |
        cat >>README.md <<'END'

        [Report a bug](https://github.com/shop/shop/issues).
        END
    answer: {status: completed, summary: The README has both links.}
