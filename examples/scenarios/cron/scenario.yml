# A slot that a sleep delays is made up, unless it is later than `late`.
start: 2026-10-26T08:00:00+08:00
length: 4d
events:
  - {after: 24h, down: ticks, for: 2h}
  - {after: 48h, down: ticks, for: 6h}
expect:
  - {task: standup, after: 1h, cause: cron} # Monday 09:00
  - {task: standup, after: 26h, cause: cron} # Tuesday, an hour late; Wednesday is missed
  - {task: standup, after: 73h, cause: cron}
