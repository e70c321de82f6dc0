description: Stops and forgets the program. One that is already gone is no failure.
implementation: Shell
on: [leave]
inputs:
  env:
    CONFIG: /etc/supervisor/supervisord.conf
    PROGRAM: probe-{{ host }}
  script: |
    if said=$(supervisorctl -c "$CONFIG" update "$PROGRAM"); then
        echo "$said"
    else
        echo "$said"
        [ "$said" = "ERROR: no such group: $PROGRAM" ]
    fi
