description: Leaves the right container alone, and pulls before it removes a wrong one.
implementation: Shell
on: [enter, change, manual]
operation_host: "{{ host }}"
inputs:
  env:
    IMAGE: registry.example.com/billing:{{ attribute.billing_version }}
  script: |
    format='{% raw %}{{.State.Running}} {{.Config.Image}}{% endraw %}'
    found=$(docker container inspect --format "$format" billing 2>/dev/null) || true
    if [ "$found" != "true $IMAGE" ]; then
        docker pull "$IMAGE"
        [ -z "$found" ] || docker rm --force billing
        docker run --detach --name billing --restart unless-stopped --publish 8080:8080 "$IMAGE"
    fi
    echo "$IMAGE"
