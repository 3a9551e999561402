# Beside decisis.yml: a maintainer's label `decisis` has a model review a fork's pull request, once.
# This job has secrets and may write, so never add a checkout to it. OWNER and VERSION are placeholders.
# In a public repository, allow its event first: Settings, Actions, Policies.
name: Decisis on a fork
on:
  pull_request_target: {types: [labeled]}
permissions: {contents: read, pull-requests: write, checks: read, actions: read}
jobs:
  review-fork:
    if: github.event.label.name == 'decisis'
    concurrency: decisis-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/decisis@VERSION
        with:
          model: anthropic:claude-opus-5-6
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          max-tokens: 200000
