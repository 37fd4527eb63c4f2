# Codex answers your Feishu inbox. `emrg-tick init codex` writes this. Run `codex login` first.
# --trust makes it read work/.codex/, which shuts it in its sandbox and lets one command out.
- name: inbox
  interval: 14400
  when: {feishu: 300}
  run: [codex, exec, --json, --skip-git-repo-check, --trust]
  cwd: work
  stdin: feishu_prompt.md
  confirm: ROUND DONE
  timeout: 1800
