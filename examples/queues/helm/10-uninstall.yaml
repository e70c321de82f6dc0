implementation: Shell
on: [leave]
inputs:
  command: >-
    helm uninstall exporter-{{ host }} --kube-context production --namespace monitoring
    --ignore-not-found
