description: Keeps a Helm release of an exporter for each database host.
when: class:db::postgres
on: [enter, change, leave]
timeout: 300
limit: 20
