# Each condition is checked on its own clock, and its seconds are also its floor after a run.
start: 2026-10-26T08:00:00+08:00
length: 3h
events:
  - {after: 41m, arrives: feishu}
  - {after: 50m, arrives: rant}
expect:
  - {task: inbox, after: 0m, cause: cadence}
  - {task: inbox, after: 45m, cause: feishu}
  - {task: inbox, after: 75m, cause: rant} # found at 60m, and put off until 30m after the last run
