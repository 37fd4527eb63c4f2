# A day to rehearse with `emrg-tick simulate`, which starts nothing. To have it test your task file,
# add `expect`: a list of every run, each such as {task: helper, after: 0m, cause: cadence}.
start: 2026-10-26T08:00:00+08:00 # the first tick
length: 1d
run_time: 3m # how long each run takes
events: # `after` counts from the start
  - {after: 72m, arrives: rant}
  - {after: 5h, fails: helper} # its next run fails
  - {after: 5h, arrives: rant}
  - {after: 11h, down: ticks, for: 12h} # the machine sleeps
  - {after: 14h, arrives: rant}
