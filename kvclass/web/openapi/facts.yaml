routes:
  GET /node/{node}/facts:
    summary: The facts that a host last sent
    query: [facts_view]
    reply: object
  PUT /node/{node}/facts:
    summary: Store a host's facts, register it if it is new, and match it against the rules
    query: [facts_source]
    body: object
    status: [201]
  POST /api/hosts/facts:
    summary: Store facts as Foreman's ENC script sends them, for the host `certname`, else `name`
    body: {fields: {facts: object, "certname?": Name, "name?": Name}}
    status: [201]

parameters:
  facts_source: {name: source, description: Whose facts these replace, schema: {enum: [agent, puppet]}}
  facts_view: {name: view, description: "With full: `{fact, trusted, seen}`", schema: {enum: [facts, full]}}
