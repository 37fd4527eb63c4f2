# An agent indexes what you drop in scans/. `emrg-tick init files` writes this.
# Claude Code reads PDFs and pictures, and Codex only pictures.
- name: scans
  when:
    files: {path: [scans/*.pdf, scans/*.jpg, scans/*.png]}
  agent: claude # it has no tools
  prompt: >-
    Write one line for each file: its name, its date, who sent it and what it is about.
    A file that you cannot read has failed.
  on_success: cat >> index.md # gets the agent's text on stdin
