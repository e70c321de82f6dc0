implementation: Shell
on: [leave]
operation_host: "{{ host }}"
inputs:
  command: docker rm --force billing
