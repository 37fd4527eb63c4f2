- name: report
  cron: "0 9 * * *"
  run: ./agent
