# Ten ordinary jobs, with no wrapper script. `emrg-tick init crontab` writes this.
# Keep those that you want, and give them your own commands, prompts and accounts.
# An agent that reads strangers' text starts here with --restricted, which leaves it no shell.
# `emrg-tick init --help` lists an example for each source, with the few tools that it needs.

# 1. A Feishu inbox, in office hours.
- name: inbox
  interval: never
  when: {feishu: 5m}
  calendar: CN
  hours: &office [{days: workdays, from: "09:00", to: "18:00"}]
  run: [claude, -p, Answer my Feishu inbox., --restricted, --strict-mcp-config]
  env: &no-attachments {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1}

# 2. A stand-up at 09:00 on workdays.
- name: standup
  cron: "0 9 * * *"
  late: 3h
  calendar: CN
  hours: *office
  run: [claude, -p, Write my stand-up note.]
  on_success: cat >> standups.md

# 3. A nightly job, tried again if it fails.
- name: nightly
  cron: "30 2 * * *"
  retry: 3
  run: [claude, -p, Update the dependencies.]
  on_success: emrg-tick trigger report

# 4. A job that follows it.
- name: report
  interval: never
  run: [claude, -p, Report what the night's update changed.]

# 5. Two jobs that share a checkout.
- name: triage
  cron: "0 12 * * *"
  group: checkout
  run: [claude, -p, Triage the open issues., --restricted, --strict-mcp-config]
  env: *no-attachments
- name: tidy
  cron: "0 12 * * *"
  group: checkout
  run: [claude, -p, Mend the linter's warnings.]

# 6. A folder of scans.
- name: scans
  interval: never
  when:
    files: {path: scans/*.pdf}
  items: true
  run: claude -p "File these scans." --restricted --strict-mcp-config < "$EMRG_TICK_ITEMS"
  env: *no-attachments

# 7. A mailbox.
- name: mail
  interval: never
  when:
    mail: {host: imap.example.com, user: me@example.com, password_file: ~/.mail-password}
  run: [claude, -p, Sort my unread mail., --restricted, --strict-mcp-config]
  env: *no-attachments

# 8. Requests for a review on GitHub.
- name: reviews
  interval: never
  when:
    github: {reasons: review_requested}
  items: true
  run: claude -p "Review these pull requests." --restricted --strict-mcp-config < "$EMRG_TICK_ITEMS"
  env: *no-attachments

# 9. A Telegram bot.
- name: bot
  interval: never
  when:
    telegram: {every: 1m, token_file: ~/.telegram-token}
  run: [claude, -p, Answer and confirm the bot's updates., --restricted, --strict-mcp-config]
  env: *no-attachments

# 10. A feed of releases, under a daily budget.
- name: releases
  interval: never
  when:
    feed: {every: 1h, url: "https://github.com/cli/cli/releases.atom"}
  items: true
  max_cost_per_day: 2
  run: >-
    claude -p "Sum up these releases." --output-format json --restricted --strict-mcp-config
    < "$EMRG_TICK_ITEMS"
  env: *no-attachments
