# Ten ordinary jobs. `emrg-tick init crontab` writes this. They use Claude Code's own login.
# Keep those that you want, and give them your own commands, prompts and accounts.
# `claude -p` is denied a tool that it was not allowed, so each job names those that it needs.
# An agent that reads strangers' text has --restricted, which leaves out your own settings.

# 1. A Feishu inbox, in office hours. 25 messages a day stay within the free 10,000 calls a month.
- name: inbox
  interval: never
  when: {feishu: 30m}
  calendar: CN
  hours: &office [{days: workdays, from: "09:00", to: "18:00"}]
  run: >-
    claude -p --output-format json --restricted --strict-mcp-config
    --tools Bash --allowedTools "Bash(python3 lark.py:*)"
  cwd: work
  stdin: feishu_prompt.md
  confirm: ROUND DONE
  max_cost_per_day: 10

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
  interval: never
  when:
    files: {path: scans/*.pdf}
  items: 10
  run: >-
    claude -p "Read the scans that follow, and add a line about each to index.md."
    --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools Read,Edit,Write --allowedTools "Edit(./index.md)" < "$EMRG_TICK_ITEMS"
  cwd: scans

# 7. A mailbox, summed up in mail/digest.md. In this job and the next two, the agent has no tools,
# and a round.py fetches the text for it.
- name: mail
  interval: never
  when:
    mail:
      host: &host imap.example.com
      user: &user me@example.com
      password_file: &password ~/.mail-password
  items: 10
  run: [python3, round.py, claude, -p, --output-format, json, --restricted, --strict-mcp-config,
        --tools, ""]
  cwd: mail
  stdin: mail/prompt.md
  env: {IMAP_HOST: *host, IMAP_USER: *user, IMAP_PASSWORD_FILE: *password}
  confirm: ROUND DONE
  on_success: cat >> digest.md

# 8. Requests for a review on GitHub. The drafts go to github/reviews/.
- name: reviews
  interval: never
  when:
    github: {reasons: review_requested}
  items: 1
  run: [python3, round.py, claude, -p, --output-format, json, --restricted, --strict-mcp-config,
        --tools, ""]
  cwd: github
  stdin: github/prompt.md
  confirm: ROUND DONE
  on_success: [python3, round.py]

# 9. A Telegram bot. Anyone can write to a bot, so list the ids of your own chats.
- name: bot
  when:
    telegram: {token_file: ~/.telegram-token, chats: [123456789]}
  agent: claude
  prompt: Answer questions briefly and kindly.

# 10. A feed of releases, under a daily budget.
- name: releases
  interval: never
  when:
    feed: {every: 1h, url: "https://github.com/cli/cli/releases.atom"}
  items: true
  max_cost_per_day: 2
  run: >-
    claude -p "Fetch the releases that follow, and sum them up."
    --output-format json --restricted --strict-mcp-config --permission-mode dontAsk
    --tools WebFetch --allowedTools "WebFetch(domain:github.com)" < "$EMRG_TICK_ITEMS"
  on_success: cat >> releases.md
