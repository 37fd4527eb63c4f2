# Two tasks of one group never run together.
start: 2026-10-26T08:00:00+08:00
length: 3h
run_time: 20m
expect:
  - {task: review, after: 1h, cause: cron}
  - {task: tidy, after: 80m, cause: cron}
