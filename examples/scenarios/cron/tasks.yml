- name: standup
  cron: "0 9 * * 1-5"
  late: 3h
  run: ./agent
