# Claude Code answers your Feishu inbox. `emrg-tick init claude` writes this.
# Put ANTHROPIC_API_KEY=... in ~/.agent.env, which is out of the agent's reach.
- name: inbox
  interval: 1d # one run a day, even with no message
  # With these two lines, 25 messages a day stay within Feishu's free 10,000 calls a month.
  when: {feishu: 30m} # look every 30 minutes, and wake it for a new message
  hours: {days: workdays, from: "09:00", to: "18:00"}
  run: >- # none of your own settings, and one command
    claude -p --output-format json --restricted --strict-mcp-config
    --tools Bash --allowedTools "Bash(python3 lark.py:*)"
  cwd: work # the only folder that it can read
  stdin: feishu_prompt.md # the prompt
  env_file: ~/.agent.env # secrets, for the command alone
  confirm: ROUND DONE # unless its answer ends so, the run has failed
  max_cost_per_day: 10 # dollars
  timeout: 30m
