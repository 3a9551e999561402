# .github/workflows/decisis.yml. OWNER and VERSION are placeholders.
name: Decisis
on:
  pull_request:
  push: {branches: [main]} # Warms the cache that every pull request starts from.
permissions: {contents: read, pull-requests: write, checks: read, actions: read}
concurrency: decisis-${{ github.event.pull_request.number || github.ref }} # One at a time, or both would post.
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/decisis@VERSION
        with:
          model: anthropic:claude-opus-5-6
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
