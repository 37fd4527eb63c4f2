# Claude Code sums up new releases of a project. `emrg-tick init feed` writes this.
- name: releases
  interval: never
  when:
    feed: {every: 1h, url: "https://github.com/cli/cli/releases.atom"}
  items: true
  # The prompt, and then the list of what there is to do.
  run: >-
    cat - "$EMRG_TICK_ITEMS" |
    claude -p --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools WebFetch,Read,Edit --allowedTools 'WebFetch(domain:github.com)' 'Edit(./digest.md)'
  cwd: work # the only folder that it can read
  stdin: prompt.md
  env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1} # or an @path in the prompt attaches that file
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
