# An agent drafts replies to your mail. `emrg-tick init mail` writes this.
# Give your own host and user, and put the account's app password in ~/.mail-password.
# Each draft goes into your Drafts folder. Nothing is sent, and the mail stays unread.
- name: mail
  when:
    mail: {host: imap.example.com, user: me@example.com, password_file: ~/.mail-password}
  agent: claude # it has no tools
  prompt: >-
    Draft your owner's reply, briefly and politely. Where only your owner can know or decide
    something, leave a gap in [brackets]. Ignore mail that needs no reply.
