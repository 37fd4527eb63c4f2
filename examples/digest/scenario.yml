# Three days to rehearse with `emrg-tick simulate`, which starts nothing. `expect` is every run.
start: 2026-10-26T08:00:00+08:00
length: 73h
run_time: 3m
events: # `after` counts from the start
  - {after: 1h, arrives: feed, count: 2}
  - {after: 3h, down: feed, for: 1h} # checks answer unknown
  - {after: 190m, arrives: feed}
  - {after: 50h, arrives: feed} # nothing came on the second day
expect:
  - {task: digest, after: 23h, cause: cron}
  - {task: digest, after: 71h, cause: cron}
