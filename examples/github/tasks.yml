# Claude Code drafts a review when one is requested of you. `emrg-tick init github` writes this.
# It needs GitHub's CLI, logged in with `gh auth login`. Nothing is posted.
- name: reviews
  interval: never
  when:
    github: {every: 5m, reasons: [review_requested]}
  items: true
  run: >-
    python3 ../round.py
    claude -p --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools Read,Edit --allowedTools 'Edit(./reviews.md)'
  cwd: work # the only folder that it can read
  stdin: prompt.md
  env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1} # or an @path in the prompt attaches that file
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
