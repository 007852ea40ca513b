rules:
  unpinned-uses:
    config:
      policies:
        # Galley has no release yet that the examples could pin.
        OWNER/galley/*: ref-pin
        "*": hash-pin
  secrets-outside-env:
    # An environment would show every run as a deployment, and private repositories need a paid plan for one.
    ignore: [ci.yml, galley.yml, workflow.yml, workflow-evals.yml, workflow-history.yml, workflow-matrix.yml, workflow-native.yml, workflow-review.yml]
