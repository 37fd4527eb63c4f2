# While a source cannot tell, it wakes nothing and the cadence goes on. No message is lost.
start: 2026-10-26T08:00:00+08:00
length: 6h
events:
  - {after: 3h, down: feishu, for: 2h}
  - {after: 4h30m, arrives: feishu}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 4h, cause: cadence}
  - {task: inbox, after: 5h, cause: feishu}
