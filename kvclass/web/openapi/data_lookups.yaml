routes:
  GET /salt/pillar/{node}:
    summary: A minion's pillar, for Salt
    query: [fold, at, kind]
    headers: [If-None-Match]
    reply: HostData
  GET /salt/top/{node}:
    summary: A minion's states, for Salt's ext_nodes
    query: [saltenv, production, fold, at, kind]
    headers: [If-None-Match]
    reply: SaltTop
  GET /terraform/{node}:
    summary: A host's .tfvars.json file, which is never stale
    query: [at, kind]
    headers: [If-None-Match]
    reply: HostData

parameters:
  fold: {description: Lets a minion id match in another letter case or with a final dot, schema: boolean}
  saltenv: {description: The Salt environment of every host, schema: string}
  production: {description: The Salt environment of hosts in `production`, schema: string}

schemas:
  SaltTop: {fields: {classes: [string], environment: string}}
  HostData:
    fields:
      kvclass:
        fields:
          node_id: Name
          environment: {type: [string, "null"]}
          class: [string]
          attribute: object
          class_parameter: ClassParameters
          classified: boolean
