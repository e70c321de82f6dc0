routes:
  GET /inventory/ansible:
    summary: Ansible's dynamic inventory; a 404 while the store has no hosts
    query: [q, kind, inventory_host, allow]
    formats: [json]
    media:
      application/json: {fields: {_meta: {fields: {hostvars: object}}, all: {fields: {hosts: [Name]}}}}
  GET /inventory/prometheus:
    summary: Targets for Prometheus's http_sd; a 404 while the store has no hosts
    query: [q, kind, port]
    formats: [json]
    media:
      application/json: [{fields: {targets: [string], labels: {type: object, additionalProperties: string}}}]

parameters:
  inventory_host: {name: host, description: Only this host, schema: Name}
  allow: {description: "The ansible_* attributes to trust, with commas between", schema: string}
  port: {description: The port to scrape, schema: {type: integer, minimum: 1, maximum: 65535, default: 9100}}
