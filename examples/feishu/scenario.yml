# A day to rehearse with `emrg-tick simulate`, which starts nothing. To have it test your task file,
# add `expect`: a list of every run, each such as {task: inbox, after: 1h, cause: feishu}.
start: 2026-10-26T08:00:00+08:00 # the first tick, an hour before the task's hours begin
length: 1d
run_time: 3m # how long each run takes
run_cost: 0.25 # and what it costs, in dollars
events: # `after` counts from the start
  - {after: 72m, arrives: feishu}
  - {after: 91m, arrives: feishu, count: 2, chat: sales} # these two are one turn
  - {after: 3h, down: feishu, for: 45m} # polls answer unknown
  - {after: 190m, arrives: feishu}
  - {after: 5h, fails: inbox} # its next run fails
  - {after: 5h, arrives: feishu}
  - {after: 11h, down: ticks, for: 12h} # the machine sleeps
