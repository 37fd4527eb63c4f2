# A day to rehearse with `emrg-tick simulate`, which starts nothing. `expect` is every run.
start: 2026-10-26T08:00:00+08:00
length: 1d
run_time: 3m
events: # `after` counts from the start
  - {after: 1h, arrives: github, chat: first}
  - {after: 1h, arrives: github, chat: second}
  - {after: 3h, down: github, for: 1h} # checks answer unknown
  - {after: 190m, arrives: github}
expect:
  - {task: reviews, after: 1h, cause: github}
  - {task: reviews, after: 1h, cause: github} # one run for each pull request
  - {task: reviews, after: 4h, cause: github}
