# For the EMRG daemon: these records go in its tasks.yml.
- name: inbox
  type: feishu # its prompt is task-templates/feishu.md; see ../feishu_prompt.md
  config:
    agent: inbox # newer daemons
    project: inbox # older daemons
  interval: 14400
  schedule:
    - {days: mon-fri, from: "09:00", to: "18:00", interval: 3600}
    - {days: sat-sun, from: "00:00", to: "24:00", interval: 43200}
  when:
    feishu: 300
    rant: 600

- name: emrg-task
  type: evolution
  config:
    agent: emrg
    project: emrg
  interval: 21600
  when:
    rant: 300
