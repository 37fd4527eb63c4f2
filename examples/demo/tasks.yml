# Needs no daemon and no account. `make demo` ticks it in a scratch folder.
- name: helper
  interval: 14400
  when:
    rant: 60
  run: [python3, helper.py]
