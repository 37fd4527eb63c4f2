- name: inbox
  interval: 14400
  when: {feishu: 300, rant: 1800}
  run: ./agent
