# In place of decisis.yml: the findings also go to code scanning. OWNER and VERSION are placeholders.
name: Decisis
on:
  pull_request:
  push: {branches: [main]}
permissions:
  contents: read
  pull-requests: write
  security-events: write
  checks: read
  actions: read
concurrency: decisis-${{ github.event.pull_request.number || github.ref }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/decisis@VERSION
        with:
          model: anthropic:claude-opus-5-6
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          upload-sarif: true
