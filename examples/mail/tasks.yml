# Claude Code sums up new mail in digest.md, and leaves it unread. `emrg-tick init mail` writes this.
# Give your own host and user, and put the account's app password in ~/.mail-password.
# round.py logs in by itself. With `port` or `ca_file`, set IMAP_PORT or SSL_CERT_FILE in env too.
- name: mail
  interval: never
  when:
    mail:
      every: 5m
      host: &host imap.example.com
      user: &user me@example.com
      password_file: &password ~/.mail-password
      folder: &folder INBOX # round.py needs an ASCII name
  items: 10
  run: [python3, round.py, claude, -p, --output-format, json, --restricted, --strict-mcp-config,
        --tools, ""]
  on_success: cat >> digest.md
  stdin: prompt.md
  env:
    IMAP_HOST: *host
    IMAP_USER: *user
    IMAP_PASSWORD_FILE: *password
    IMAP_FOLDER: *folder
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
