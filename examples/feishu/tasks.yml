# An agent drafts answers to your Feishu messages. `emrg-tick init feishu` writes this.
# The bot sends you each draft. With `reply: send`, it answers by itself in the groups that it is in.
- name: inbox
  # With these two lines, 25 messages a day stay within Feishu's free 10,000 calls a month.
  when: {feishu: 15m} # look every 15 minutes, and wake it for a new message
  hours: {days: workdays, from: "09:00", to: "18:00"}
  agent: claude # it has no tools
  prompt: >-
    Answer your owner's colleagues, briefly and politely. Promise nothing in your owner's name.
    Ignore an announcement that needs no answer.
