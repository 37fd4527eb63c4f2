# China's National Day holiday is 1 to 7 October 2026, and Saturday the 10th is a workday.
start: 2026-09-30T08:00:00+08:00
length: 12d
expect:
  - {task: standup, after: 1h, cause: cron}
  - {task: standup, after: 8d1h, cause: cron}
  - {task: standup, after: 9d1h, cause: cron}
  - {task: standup, after: 10d1h, cause: cron} # Saturday
