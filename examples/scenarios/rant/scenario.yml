# A rant wakes the task at the next check, and stays open until a run succeeds.
start: 2026-10-26T08:00:00+08:00
length: 6h
events:
  - {after: 31m, arrives: rant}
  - {after: 3h, arrives: rant}
expect:
  - {task: notes, after: 0m, cause: cadence}
  - {task: notes, after: 40m, cause: rant}
  - {task: notes, after: 3h, cause: rant}
