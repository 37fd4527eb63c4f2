- name: notes
  interval: 86400
  when: {rant: 600}
  run: ./agent
