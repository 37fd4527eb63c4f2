# Three runs pass the budget. The next waits until the first one's cost is 24 hours old.
start: 2026-10-26T08:00:00+08:00
length: 25h
run_time: 10m
run_cost: 2
expect:
  - {task: report, after: 0m, cause: cadence}
  - {task: report, after: 1h, cause: cadence}
  - {task: report, after: 2h, cause: cadence}
  - {task: report, after: 24h10m, cause: cadence}
