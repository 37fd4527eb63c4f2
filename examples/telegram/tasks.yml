# An agent answers a Telegram bot. `emrg-tick init telegram` writes this.
# Put the bot's token in ~/.telegram-token, and write to the bot. `emrg-tick doctor` then tells you
# the id of your chat, to put in place of the 0.
- name: bot
  when:
    telegram: {token_file: ~/.telegram-token, chats: [0]}
  agent: claude # it has no tools
  prompt: Answer questions briefly and kindly. Say so if you do not know.
