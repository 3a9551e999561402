# Beside decisis.yml, with the same inputs: a reply that starts with `decisis:` is answered or carried out at once.
# The job has a name of its own, as a skipped `review` would count as passed. OWNER and VERSION are placeholders.
name: Decisis on a reply
on:
  pull_request_review_comment: {types: [created]}
permissions: {contents: read, pull-requests: write, checks: read, actions: read}
jobs:
  reply:
    # Decisis asks who may write. `author_association` would leave out the private members of an organisation.
    if: >-
      contains(github.event.comment.body, 'decisis:')
      && github.event.comment.user.type != 'Bot'
      && github.event.pull_request.head.repo.full_name == github.repository
    concurrency: decisis-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/decisis@VERSION
        with:
          model: anthropic:claude-opus-5-6
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
