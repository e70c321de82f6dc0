description: Restarts the program only if its file changed, and fails unless it then runs.
implementation: Shell
on: [enter, change, manual]
inputs:
  env:
    CONFIG: /etc/supervisor/supervisord.conf
    PROGRAM: probe-{{ host }}
  script: |
    supervisorctl -c "$CONFIG" update "$PROGRAM"
    supervisorctl -c "$CONFIG" start "$PROGRAM" || true
    while supervisorctl -c "$CONFIG" status "$PROGRAM" | grep -Eq 'STARTING|BACKOFF'; do
        sleep 0.2
    done
    supervisorctl -c "$CONFIG" status "$PROGRAM"
