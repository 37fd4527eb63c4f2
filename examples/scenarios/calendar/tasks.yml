- name: standup
  cron: "0 9 * * *"
  late: 3h
  calendar: CN
  hours: [{days: workdays}]
  run: ./agent
