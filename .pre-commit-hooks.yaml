- id: moothall-gate
  name: Moothall expert vote
  description: Puts a change that touches auth, security or sensitive data to a vote, and fails unless it is approved.
  entry: moothall gate --quiet
  language: python
  language_version: python3.15
  # It reads the diff from git, and a commit that only deletes files has no names to pass.
  pass_filenames: false
  always_run: true
  # An approval can come with conditions.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
