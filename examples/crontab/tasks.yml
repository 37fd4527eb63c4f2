# Ten ordinary jobs. `emrg-tick init crontab` writes this. They use Claude Code's own login.
# Keep those that you want, and give them your own commands, prompts and accounts.
# `claude -p` is denied a tool that it was not allowed, so each job names those that it needs.
# A job that reads strangers' text has `agent`, which has no tools, or else --restricted.

# 1. A Feishu inbox, in office hours. 25 messages a day stay within the free 10,000 calls a month.
- name: inbox
  when: {feishu: 30m}
  calendar: CN
  hours: &office [{days: workdays, from: "09:00", to: "18:00"}]
  agent: claude
  prompt: Answer your owner's colleagues, briefly and politely.
  reply: send

# 2. A stand-up at 09:00 on workdays.
- name: standup
  cron: "0 9 * * *"
  late: 3h
  calendar: CN
  hours: *office
  run: >-
    claude -p "Write my stand-up note from git log." --output-format json
    --allowedTools "Bash(git log:*)"
  cwd: checkout
  on_success: cat >> ../standups.md

# 3. A nightly job, tried again if it fails.
- name: nightly
  cron: "30 2 * * *"
  retry: 3
  run: >-
    claude -p "Update the dependencies with npm update, and run npm test." --output-format json
    --allowedTools "Bash(npm update:*)" "Bash(npm test:*)"
  cwd: checkout
  on_success: emrg-tick trigger report

# 4. A job that follows it. `emrg-tick answers report` shows what it said.
- name: report
  interval: never
  run: >-
    claude -p "Report from git diff what the night's update changed." --output-format json
    --allowedTools "Bash(git diff:*)"
  cwd: checkout

# 5. Two jobs that share a checkout. The first needs `gh auth login`.
- name: triage
  cron: "0 12 * * *"
  group: checkout
  run: >-
    issues=$(gh issue list --json number,title,body) && printf '%s' "$issues" |
    claude -p "Sort the open issues that follow by urgency." --output-format json
    --restricted --strict-mcp-config --tools ""
  cwd: checkout
  # An @path in an issue would attach that file. A task with a condition gets this by itself.
  env: {CLAUDE_CODE_DISABLE_ATTACHMENTS: 1}
  on_success: cat >> ../triage.md
- name: tidy
  cron: "0 12 * * *"
  group: checkout
  run: >-
    claude -p "Mend the warnings of npm run lint." --output-format json
    --allowedTools "Bash(npm run lint:*)" "Edit(./**)"
  cwd: checkout

# 6. A folder of scans.
- name: scans
  when:
    files: {path: scans/*.pdf}
  agent: claude
  prompt: Write one line about each scan, with its name.
  on_success: cat >> index.md

# 7. A mailbox. Each reply goes into its Drafts folder.
- name: mail
  when:
    mail: {host: imap.example.com, user: me@example.com, password_file: ~/.mail-password}
  agent: claude
  prompt: Draft your owner's reply. Ignore mail that needs none.

# 8. Requests for a review on GitHub. Each becomes a pending review, which only you can see.
- name: reviews
  when:
    github: {reasons: review_requested}
  agent: claude
  prompt: Review the pull request.

# 9. A Telegram bot. Anyone can write to a bot, so list the ids of your own chats.
- name: bot
  when:
    telegram: {token_file: ~/.telegram-token, chats: [123456789]}
  agent: claude
  prompt: Answer questions briefly and kindly.

# 10. A feed of releases, under a daily budget.
- name: releases
  when:
    feed: {every: 1h, url: "https://github.com/cli/cli/releases.atom"}
  max_cost_per_day: 2
  agent: claude
  prompt: Sum up each release in three lines.
  on_success: cat >> releases.md
