- name: scans
  interval: never
  when: {files: {path: scans/*.pdf, every: 60}}
  items: 1
  max_cost_per_day: 5
  run: ./scan.sh
- name: inbox
  interval: never
  when: {feishu: 60}
  items: true
  hours: {from: '08:00', to: '18:00'}
  run: echo Answered.
  on_success: exit 7
- name: limited
  interval: 1d
  run: ./limited.sh
- name: theirs
  type: feishu
  interval: 86400
  when: {feishu: 60}
