- id: decisis
  name: Decisis checks
  description: Check the staged change against the repository's rules, and for secrets. Calls no model.
  entry: decisis hook
  language: python
  pass_filenames: false
  stages: [pre-commit, manual]
  # "Passed" alone would hide the lesser findings, and how much was left unjudged.
  verbose: true
  minimum_pre_commit_version: "3.2.0"
