- name: inbox
  interval: never
  when: {feishu: 5m}
  hours: [{days: workdays, from: "09:00", to: "18:00"}]
  run: ./agent
