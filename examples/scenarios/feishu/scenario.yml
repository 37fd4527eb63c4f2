# A message wakes the task at the next poll, once. The cadence then counts from that run.
start: 2026-10-26T08:00:00+08:00
length: 6h
events:
  - {after: 72m, arrives: feishu, count: 3}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 75m, cause: feishu}
  - {task: inbox, after: 5h15m, cause: cadence}
