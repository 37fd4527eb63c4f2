# Claude Code drafts a review when one is requested of you. `emrg-tick init github` writes this.
# It needs GitHub's CLI, logged in with `gh auth login`. Nothing is posted.
- name: reviews
  interval: never
  when:
    github: {every: 5m, reasons: [review_requested]}
  items: true
  # The prompt, and then the list of what there is to do.
  run: >-
    cat prompt.md "$EMRG_TICK_ITEMS" |
    claude -p --output-format json --permission-mode dontAsk --allowedTools
    'Bash(gh pr view:*)' 'Bash(gh pr diff:*)' 'Edit(./reviews.md)'
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
