# Claude Code answers your Feishu inbox. `emrg-tick init claude` writes this.
# Put ANTHROPIC_API_KEY=... in ~/.agent.env, which is out of the agent's reach.
- name: inbox
  interval: 14400 # seconds between runs
  when: {feishu: 300} # look every 5 minutes, and wake it for a new message
  run: [claude, -p, --output-format, json, --settings, feishu_tools.json]
  stdin: feishu_prompt.md # the prompt
  env_file: ~/.agent.env # secrets, for the command alone; plain variables go in env
  confirm: ROUND DONE # unless its answer ends so, the run has failed
  timeout: 1800
