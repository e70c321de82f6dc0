description: Keeps a probe running under Supervisor for each monitored host.
when: class:monitored
on: [enter, change, leave]
remote: false  # The probes run on one machine: that of the local workers.
timeout: 60
