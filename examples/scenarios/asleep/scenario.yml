# After a night with no ticks there is one run, for the missed cadence and the message together.
start: 2026-10-26T08:00:00+08:00
length: 16h
events:
  - {after: 1h, down: ticks, for: 13h}
  - {after: 6h, arrives: feishu}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 14h, cause: [cadence, feishu]}
