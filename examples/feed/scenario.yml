# A day to rehearse with `emrg-tick simulate`, which starts nothing. `expect` is every run.
start: 2026-10-26T08:00:00+08:00
length: 1d
run_time: 3m
events: # `after` counts from the start
  - {after: 1h, arrives: feed, count: 2}
  - {after: 3h, down: feed, for: 1h} # checks answer unknown
  - {after: 190m, arrives: feed}
expect:
  - {task: releases, after: 1h, cause: feed}
  - {task: releases, after: 4h, cause: feed}
