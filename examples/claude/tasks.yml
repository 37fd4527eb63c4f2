# Claude Code answers your Feishu inbox. From the project's folder:
#   mkdir -p ~/agents && cp -r examples/claude/* examples/feishu_prompt.md ~/agents
# Then put ANTHROPIC_API_KEY=... in ~/.agent.env, which is out of the agent's reach.
- name: inbox
  interval: 14400
  when: {feishu: 300}
  run: [claude, -p, --output-format, json, --settings, feishu_tools.json]
  stdin: feishu_prompt.md
  env_file: ~/.agent.env
  confirm: ROUND DONE
  timeout: 1800
