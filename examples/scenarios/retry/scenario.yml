# A failed run is tried again 5, 10 and then 20 minutes after it has ended.
start: 2026-10-26T08:00:00+08:00
length: 6h
run_time: 2m
events:
  - {after: 0m, fails: report, count: 2}
expect:
  - {task: report, after: 0m, cause: cadence, result: failed}
  - {task: report, after: 7m, cause: retry, result: failed}
  - {task: report, after: 19m, cause: retry, result: ok}
