# An agent drafts a review when one is requested of you. `emrg-tick init github` writes this.
# It needs GitHub's CLI, logged in with `gh auth login`. Each draft is a pending review, which only
# you can see until you submit it.
- name: reviews
  when:
    github: {reasons: [review_requested]}
  agent: claude # it has no tools
  prompt: >-
    Review the pull request. Say what it changes, and then what may be wrong, the most serious
    first, each with its file.
