# .gitea/workflows/decisis.yml. OWNER and VERSION are placeholders; Gitea also takes a full URL after `uses`.
name: Decisis
on:
  pull_request:
  push: {branches: [main]}
# Gitea 1.25 ignores these two.
permissions: {contents: read, pull-requests: write}
concurrency:
  group: decisis-${{ github.event.pull_request.number || github.ref }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/decisis@VERSION
        with:
          model: anthropic:claude-opus-5-6
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # The token of an account made for Decisis. A fork gets no secrets, and reads with the job's own.
          token: ${{ secrets.DECISIS_TOKEN || github.token }}
