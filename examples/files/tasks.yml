# Claude Code indexes what you drop in scans/. `emrg-tick init files` writes this.
- name: scans
  interval: never
  when:
    files: {every: 1m, path: scans/*.pdf}
  items: 10
  # The prompt, and then the list of what there is to do.
  run: >-
    cat - "$EMRG_TICK_ITEMS" |
    claude -p --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools Read,Edit,Write --allowedTools 'Edit(./index.md)'
  cwd: scans # the only folder that it can read
  stdin: prompt.md
  env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1} # or an @path in the prompt attaches that file
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
