# Claude Code answers your Feishu inbox. `emrg-tick init claude` writes this.
# Put ANTHROPIC_API_KEY=... in ~/.agent.env, which is out of the agent's reach.
- name: inbox
  interval: 14400 # seconds between runs
  when: {feishu: 300} # look every 5 minutes, and wake it for a new message
  run: >- # none of your own settings, and one command
    claude -p --output-format json --restricted --strict-mcp-config
    --tools Bash --allowedTools "Bash(python3 lark.py:*)"
  cwd: work # the only folder that it can read
  stdin: feishu_prompt.md # the prompt
  env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1} # or an @path in a prompt attaches that file
  env_file: ~/.agent.env # secrets, for the command alone
  confirm: ROUND DONE # unless its answer ends so, the run has failed
  timeout: 1800
