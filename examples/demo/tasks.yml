# A stand-in agent that needs no daemon and no account. `emrg-tick init` writes it.
- name: helper
  interval: 14400 # seconds between runs
  when:
    # Look at rants.jsonl every minute, and wake the task early if it has an open rant.
    # To file one, add a line such as this to that file:
    #   {"agent": "helper", "message": "The nightly report is missing."}
    rant: 60
  max_wakes_per_day: 20 # bounds what wakes can cost
  # Any command will do. For a real agent, see `emrg-tick init --help`.
  run: [python3, helper.py]
  stdin: prompt.md # the prompt
  confirm: ROUND DONE # unless its answer ends so, the run has failed
  timeout: 600
