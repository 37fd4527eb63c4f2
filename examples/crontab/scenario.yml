# A Monday. A simulation runs no command, so `report`, which `nightly` triggers, does not show.
start: 2026-10-26T00:00:00+08:00
length: 1d
run_time: 10m
run_cost: 1
events:
  - {after: 1h, arrives: feishu} # at night, so it waits for the opening
  - {after: 2h, fails: nightly}
  - {after: 10h, arrives: files, count: 3}
  - {after: 10h2m, arrives: mail}
  - {after: 11h, arrives: github}
  - {after: 13h, arrives: telegram}
  - {after: 14h, arrives: feed}
  - {after: 15h, arrives: feed}
  - {after: 16h, arrives: feed} # past the budget, so it waits until tomorrow
expect:
  - {task: nightly, after: 2h30m, cause: cron, result: failed}
  - {task: nightly, after: 2h45m, cause: retry}
  - {task: inbox, after: 9h, cause: feishu}
  - {task: standup, after: 9h, cause: cron}
  - {task: scans, after: 10h, cause: files}
  - {task: mail, after: 10h5m, cause: mail}
  - {task: reviews, after: 11h, cause: github}
  - {task: triage, after: 12h, cause: cron}
  - {task: tidy, after: 12h10m, cause: cron}
  - {task: bot, after: 13h, cause: telegram}
  - {task: releases, after: 14h, cause: feed}
  - {task: releases, after: 15h, cause: feed}
