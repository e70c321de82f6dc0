# Every gateway of a store reports the same fleet, so `max by (job)` makes one alert of them.
groups:
  - name: kvclass
    rules:
      - alert: KvclassGatewayDown
        expr: up{job=~"kvclass.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
      - alert: KvclassStoreUnwell
        expr: kvclass_store_state{state!="current"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} is in the state {{ $labels.state }}"
      - alert: KvclassLookupsFail
        expr: |
          sum by (job) (rate(kvclass_lookups_total{result="error"}[5m]))
            / sum by (job) (rate(kvclass_lookups_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of lookups fail"
      - alert: KvclassLookupsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(kvclass_lookup_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One lookup in a hundred takes over 250 ms
      - alert: KvclassFleetShrank
        expr: max by (job) (kvclass_hosts) < 0.9 * max by (job) (max_over_time(kvclass_hosts[1h]))
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the hosts went within an hour; see kvclass history
      - alert: KvclassRunsFail
        expr: |
          max by (job) (kvclass_run_hosts{state="failing"})
            / max by (job) (kvclass_run_hosts{state="reporting"}) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of hosts fail; search for is:failing"
      - alert: KvclassHostsBehind
        expr: |
          max by (job) (kvclass_run_hosts{state="behind"})
            / max by (job) (kvclass_run_hosts{state="reporting"}) > 0.1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of hosts are behind; search for is:behind"
      - alert: KvclassChangeStopped
        # These states are final, so only a rise is news.
        expr: |
          max by (job, state) (kvclass_changes{state=~"rolled_back|conflict"})
            > max by (job, state) (min_over_time(kvclass_changes[1h]))
        labels: {severity: warning}
        annotations:
          summary: "A change ended as {{ $labels.state }}; see kvclass change list"
      - alert: KvclassChangePaused
        expr: max by (job) (kvclass_changes{state="paused"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A change is paused; see kvclass change list
      - alert: KvclassChangesLate
        expr: max by (job) (kvclass_changes_late_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A start or an expiry is overdue
      - alert: KvclassQueuePaused
        expr: max by (job, queue) (kvclass_queue_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queue {{ $labels.queue }} is paused"
      - alert: KvclassWebhookFails
        expr: max by (job, webhook) (kvclass_webhook_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook {{ $labels.webhook }} fails; see kvclass webhook list"
      - alert: KvclassCredentialsRefused
        expr: sum by (job) (rate(kvclass_refused_credentials_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Credentials are refused more than once a second
