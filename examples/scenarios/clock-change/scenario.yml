# Berlin's clocks go back on Sunday the 25th. The window follows the wall clock, so it opens 25 hours
# after Saturday's did.
start: 2026-10-24T09:00:00+02:00
timezone: Europe/Berlin
length: 2d3h
expect:
  - {task: report, after: 0m, cause: cadence} # Saturday 09:00
  - {task: report, after: 1h, cause: cadence}
  - {task: report, after: 25h, cause: cadence} # Sunday 09:00
  - {task: report, after: 26h, cause: cadence}
  - {task: report, after: 49h, cause: cadence} # Monday 09:00
  - {task: report, after: 50h, cause: cadence}
