# Codex answers your Feishu inbox. `emrg-tick init codex` writes this. Run `codex login` first.
# Its sandbox has no network, and lets it write in work/ but not in this file. --trust makes it
# read work/.codex/rules/, which lets a few lark-cli commands out. It can still read your files.
- name: inbox
  interval: 14400
  when: {feishu: 300}
  run: [codex, exec, --json, --skip-git-repo-check, --trust, --sandbox, workspace-write]
  cwd: work
  stdin: feishu_prompt.md
  confirm: ROUND DONE
  timeout: 1800
