# A usage limit refuses the run of 09:00. It is made up a minute after the reset at 13:00.
start: 2026-10-26T08:00:00+08:00
length: 12h
events:
  - {after: 0m, usage_limit: 5h}
expect:
  - {task: report, after: 1h, cause: cron, result: failed}
  - {task: report, after: 5h1m, cause: retry, result: ok}
