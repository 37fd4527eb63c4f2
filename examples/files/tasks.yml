# Claude Code indexes what you drop in scans/. `emrg-tick init files` writes this.
- name: scans
  interval: never
  when:
    files: {every: 1m, path: scans/*.pdf}
  items: true
  # The prompt, and then the list of what there is to do.
  run: >-
    cat prompt.md "$EMRG_TICK_ITEMS" |
    claude -p --output-format json --permission-mode dontAsk --allowedTools 'Edit(./index.md)'
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
