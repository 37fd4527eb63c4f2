# The task runs only when woken. Friday night's message waits for Monday's opening.
start: 2026-10-30T08:00:00+08:00
length: 4d
events:
  - {after: 122m, arrives: feishu}
  - {after: 13h, arrives: feishu}
expect:
  - {task: inbox, after: 125m, cause: feishu}
  - {task: inbox, after: 3d1h, cause: feishu}
