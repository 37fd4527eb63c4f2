# Claude Code keeps notes.md as your rants tell it to. `emrg-tick init rants` writes this.
# Put ANTHROPIC_API_KEY=... in ~/.agent.env, and file a rant:
#   echo '{"agent": "notes", "message": "Note: the release is on Friday."}' >> ~/.emrg-tick/rants.jsonl
- name: notes
  interval: 604800
  when: {rant: 300}
  # A rant wakes the task until it is completed. The cap bounds what a stuck one can cost.
  max_wakes_per_day: 10
  run: >-
    claude -p --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools Read,Edit,Write --allowedTools "Edit(./rants.jsonl)" "Edit(./notes.md)"
    --disallowedTools "Read(./wake-state/**)"
  stdin: rant_prompt.md
  env_file: ~/.agent.env
  confirm: ROUND DONE
  timeout: 900
