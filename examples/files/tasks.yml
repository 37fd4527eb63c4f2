# An agent indexes what you drop in scans/. `emrg-tick init files` writes this.
# Both agents read text files and pictures, and Claude Code also reads PDFs.
- name: scans
  when:
    files: {path: scans}
  agent: claude # it has no tools
  prompt: >-
    Write one line for each file: its name, its date, who sent it and what it is about.
    A file that you cannot read has failed.
  on_success: cat >> index.md # gets the agent's text on stdin
