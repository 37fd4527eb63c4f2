# A failed run gives its message back. Each failure in a row doubles the gap after its end.
start: 2026-10-26T08:00:00+08:00
length: 3h
events:
  - {after: 1h, arrives: feishu}
  - {after: 1h, fails: inbox, count: 2}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 1h, cause: feishu, result: failed}
  - {task: inbox, after: 71m, cause: feishu, result: failed}
  - {task: inbox, after: 92m, cause: feishu, result: ok}
