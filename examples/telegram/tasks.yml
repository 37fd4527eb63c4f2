# Claude Code answers a Telegram bot's messages. `emrg-tick init telegram` writes this.
# Put the token of a bot of its own in ~/.telegram-token. Anyone can write to a bot, so list
# the ids of your own chats. With `api`, set TELEGRAM_API in env too.
- name: bot
  interval: never
  when:
    telegram:
      every: 1m
      token_file: &token ~/.telegram-token
      chats: [123456789]
  items: 1
  run: [python3, round.py, claude, -p, --output-format, json, --restricted, --strict-mcp-config,
        --tools, ""]
  stdin: prompt.md
  on_success: [python3, round.py] # sends the answer, and confirms the update
  env:
    TELEGRAM_TOKEN_FILE: *token
  env_file: ~/.agent.env # ANTHROPIC_API_KEY=...
  confirm: ROUND DONE
  max_cost_per_day: 5
  timeout: 15m
