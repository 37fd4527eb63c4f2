# Claude Code drafts a review when one is requested of you. `emrg-tick init github` writes this.
# It needs GitHub's CLI, logged in with `gh auth login`. Nothing is posted.
- name: reviews
  interval: never
  when:
    github: {every: 5m, reasons: [review_requested]}
  items: 1
  run: [python3, round.py, claude, -p, --output-format, json, --restricted, --strict-mcp-config,
        --tools, ""]
  on_success: [python3, round.py] # keeps the answer in reviews/
  stdin: prompt.md
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
