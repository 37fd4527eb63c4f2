# EMRG's agent answers your Feishu inbox. `emrg-tick init emrg` adds this to the daemon's tasks.yml.
- name: inbox
  type: feishu-inbox # its prompt is task-templates/feishu-inbox.md
  config: {agent: inbox, project: inbox} # newer daemons read the first, and older ones the second
  interval: 86400 # the daemon's own timer
  when: {feishu: 300} # look every 5 minutes, and wake it for a new message
  hours: [{days: workdays, from: "09:00", to: "18:00"}] # for those checks and wakes
  confirm: ROUND DONE # unless its answer ends so, the run has failed
