# An agent sums up your feeds each morning. `emrg-tick init digest` writes this.
- name: digest
  cron: "0 7 * * *"
  collect: # these wake nothing, and a day with nothing new costs nothing
    feed:
      every: 1h
      url:
        - https://github.com/cli/cli/releases.atom
        - https://github.com/astral-sh/ruff/releases.atom
    # mail: {every: 1h, host: imap.example.com, user: me@example.com, password_file: ~/.mail-password}
  agent: claude # it has no tools
  prompt: Sum up what is new in one short page, the most important first, with the links.
  on_success: cat >> digest.md # gets the agent's text on stdin
