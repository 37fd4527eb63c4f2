# A running task is never interrupted. What arrives meanwhile wakes it as soon as the run has ended.
start: 2026-10-26T08:00:00+08:00
length: 3h
run_time: 22m
events:
  - {after: 1h, arrives: feishu}
  - {after: 68m, arrives: feishu}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 1h, cause: feishu}
  - {task: inbox, after: 82m, cause: feishu}
