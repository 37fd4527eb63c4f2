# A day to rehearse with `emrg-tick simulate`, which starts nothing. `expect` is every run.
start: 2026-10-26T08:00:00+08:00
length: 1d
run_time: 3m
events: # `after` counts from the start
  - {after: 1h, arrives: telegram, count: 5, chat: anna}
  - {after: 1h, arrives: telegram, chat: ben}
  - {after: 3h, down: telegram, for: 1h} # checks answer unknown
  - {after: 190m, arrives: telegram}
expect:
  - {task: bot, after: 1h, cause: telegram}
  - {task: bot, after: 1h, cause: telegram} # one run for each chat
  - {task: bot, after: 4h, cause: telegram}
