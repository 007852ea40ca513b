AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 2.5

# `#:` starts a type in RBS's inline syntax.
Layout/LeadingCommentSpace:
  Enabled: false

Metrics:
  Enabled: false
