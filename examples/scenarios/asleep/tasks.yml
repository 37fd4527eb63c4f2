- name: inbox
  interval: 14400
  when: {feishu: 300}
  run: ./agent
