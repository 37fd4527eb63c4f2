# An agent with no daemon: the tick starts the command. Keep this file outside ~/.emrg.
- name: inbox
  interval: 14400
  timezone: Asia/Shanghai
  schedule:
    - {days: mon-fri, from: "09:00", to: "18:00", interval: 7200}
  when:
    feishu: 300
  max_wakes_per_day: 40
  run: [claude, -p, "Do one round as feishu_prompt.md describes"]
  cwd: ..
  timeout: 1800
