# Claude Code sums up new releases of a project. `emrg-tick init feed` writes this.
- name: releases
  interval: never
  when:
    feed: {every: 1h, url: "https://github.com/cli/cli/releases.atom"}
  items: true
  # The prompt, and then the list of what there is to do. The words after -p come first, so that
  # a stranger's text never does, even if prompt.md is empty.
  run: >-
    cat - "$EMRG_TICK_ITEMS" | claude -p "Your job follows, and then its items."
    --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools WebFetch,Read,Edit --allowedTools 'WebFetch(domain:github.com)' 'Edit(./digest.md)'
  cwd: work # the only folder that it can read
  stdin: prompt.md
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
