- name: report
  interval: 7200
  run: ./agent
