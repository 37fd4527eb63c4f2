- name: review
  cron: "0 9 * * *"
  group: checkout
  run: ./agent
- name: tidy
  cron: "0 9 * * *"
  group: checkout
  run: ./agent
