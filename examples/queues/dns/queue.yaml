description: Keeps each host's A or AAAA record in line with its attribute `address`.
when: class:dns::record
on: [enter, change, leave]
timeout: 60
