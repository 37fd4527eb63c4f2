# Claude Code indexes what you drop in scans/. `emrg-tick init files` writes this.
- name: scans
  interval: never
  when:
    files: {every: 1m, path: scans/*.pdf}
  items: 10
  # The prompt, and then the list of what there is to do. The words after -p come first, so that
  # a stranger's text never does, even if prompt.md is empty. The agent writes a result for each
  # file into results.jsonl, and the trap hands those to the tick.
  run: >-
    rm -f results.jsonl; trap 'cat results.jsonl >>"$EMRG_TICK_RESULTS" 2>/dev/null' EXIT;
    cat - "$EMRG_TICK_ITEMS" | claude -p "Your job follows, and then its items."
    --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools Read,Edit,Write --allowedTools 'Edit(./index.md)' 'Edit(./results.jsonl)'
  cwd: scans # the only folder that it can read
  stdin: prompt.md
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
