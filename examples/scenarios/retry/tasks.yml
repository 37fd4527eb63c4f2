- name: report
  interval: 1d
  retry: 3
  run: ./agent
