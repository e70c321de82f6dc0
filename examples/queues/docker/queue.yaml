description: Runs the billing container on each host, at its attribute `billing_version`.
when: class:app::billing
on: [enter, change, leave]
timeout: 600
limit: 20
