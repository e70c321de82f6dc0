description: The values go as JSON, since --set would read a comma in one as the start of another.
implementation: Shell
on: [enter, change, manual]
inputs:
  command: >-
    helm upgrade --install exporter-{{ host }} oci://registry.example.com/charts/exporter
    --version 1.0.0 --kube-context production --namespace monitoring
    --values - --wait --timeout 4m
  stdin:
    target:
      host: "{{ host }}"
      port: "{{ attribute.postgres_port | default(5432) }}"
