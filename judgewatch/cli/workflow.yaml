# GitHub runs this only from .github/workflows at the top of the repository. Delete it if you don't use GitHub Actions.
# Before you push it:
#   1. Put judgewatch[bucket] in requirements.txt, from wherever you install it.
#   2. Set `state` in judgewatch.yaml, and run `judgewatch run-due` once on your own machine.
#   3. Add the secrets below that your config names.
name: judgewatch
on:
  schedule: [{cron: "17 10 * * *"}]
  workflow_dispatch:
  pull_request:
permissions:
  contents: read
env:
  JUDGEWATCH_PROJECT: .
  OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
  ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
jobs:
  daily:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    concurrency: judgewatch
    env:
      SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
      SLACK_BOT_TOKEN: ${{ secrets.SLACK_BOT_TOKEN }}
      AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
      AWS_REGION: ${{ vars.AWS_REGION || 'us-east-1' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      - name: Do all that is due
        run: judgewatch run-due --require-store
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -r requirements.txt
      - name: Compare each edited judge with the base branch's
        run: judgewatch compare --base "origin/$GITHUB_BASE_REF" --markdown > "$RUNNER_TEMP/comment.md"
      - name: Comment, unless there is nothing to say
        if: always() && !github.event.pull_request.head.repo.fork
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          if grep -qE '^\| Judge|changes the golden set|criteria are new' "$RUNNER_TEMP/comment.md"; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md" --edit-last --create-if-none
          fi
