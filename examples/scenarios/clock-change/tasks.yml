- name: report
  interval: 86400
  timezone: Europe/Berlin
  schedule:
    - {from: "09:00", to: "11:00", interval: 3600}
  run: ./agent
