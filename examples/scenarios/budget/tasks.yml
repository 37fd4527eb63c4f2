- name: report
  interval: 1h
  max_cost_per_day: 5
  run: ./agent
