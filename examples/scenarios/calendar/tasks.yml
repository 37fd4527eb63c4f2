- name: standup
  cron: "0 9 * * *"
  calendar: CN
  hours: [{days: workdays}]
  run: ./agent
