implementation: Template
inputs:
  file: program.conf.j2
  path: /etc/supervisor/conf.d/probe-{{ host }}.conf
  remove: "{{ event == 'leave' }}"
