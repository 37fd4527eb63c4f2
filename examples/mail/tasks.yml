# Claude Code sums up new mail in digest.md, and leaves it unread. `emrg-tick init mail` writes this.
# Give your own host and user, and put the account's app password in ~/.mail-password.
- name: mail
  interval: never
  when:
    mail:
      every: 5m
      host: &host imap.example.com
      user: &user me@example.com
      password_file: &password ~/.mail-password
  items: true
  run: [python3, round.py]
  env: {IMAP_HOST: *host, IMAP_USER: *user, IMAP_PASSWORD_FILE: *password}
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
