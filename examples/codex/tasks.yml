# Codex answers your Feishu inbox. `emrg-tick init codex` writes this. Run `codex login` first.
- name: inbox
  interval: 1d # one run a day, even with no message
  # With these two lines, 25 messages a day stay within Feishu's free 10,000 calls a month.
  when: {feishu: 30m} # look every 30 minutes, and wake it for a new message
  hours: {days: workdays, from: "09:00", to: "18:00"}
  # work/.codex/ shuts Codex in its sandbox, and lets one command out. Codex reads it only in a
  # folder that it trusts. -c trusts the folder for this run, and changes none of your settings.
  # On Windows, write the full path of work/ in place of $(pwd -P), with each \ doubled.
  run: >-
    codex exec --json --skip-git-repo-check
    -c "projects={\"$(pwd -P)\"={trust_level='trusted'}}"
  cwd: work
  stdin: feishu_prompt.md
  confirm: ROUND DONE
  max_cost_per_day: 20 # Codex reports no cost, so each run counts as $1
  timeout: 30m
