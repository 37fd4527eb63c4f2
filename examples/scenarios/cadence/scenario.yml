# A task with no `when` runs at once, and then every interval, counted from each start.
start: 2026-10-26T08:00:00+08:00
length: 7h
run_time: 20m
expect:
  - {task: report, after: 0m, cause: cadence}
  - {task: report, after: 2h, cause: cadence}
  - {task: report, after: 4h, cause: cadence}
  - {task: report, after: 6h, cause: cadence}
