name: Task for Galley
description: A change for Galley to make. It starts when a maintainer adds the label.
body:
  - type: textarea
    id: goal
    attributes:
      label: Goal
      description: What should be different afterwards, and why?
    validations:
      required: true
  - type: textarea
    id: criteria
    attributes:
      label: Acceptance criteria
      description: One for each line, each something that a test or a reader can observe. Leave it empty to have them drafted.
      placeholder: |
        - slugify(text, limit=n) returns at most n characters
        - The README shows the new parameter (evidence: review)
  - type: textarea
    id: allowed
    attributes:
      label: Allowed paths
      description: The files and folders that may change, tests included. Empty means all that are not protected.
  - type: textarea
    id: forbidden
    attributes:
      label: Forbidden paths
      description: The files and folders that must stay as they are.
