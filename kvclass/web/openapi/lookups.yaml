routes:
  GET POST /enc/{node}: &enc
    summary: Puppet's ENC document for a host, YAML by default
    write: false
    query: [at, kind, dry_run, written, trusted]
    headers: [If-None-Match]
    reply: Enc
  GET POST /enc/node/{node}: *enc
  GET POST /v1/classify/{node}: *enc
  GET /cfengine/{node}:
    summary: CFEngine's module protocol or augments file for a host
    query: [context, at, kind]
    headers: [If-None-Match]
    formats: [module, augments]
    media:
      text/plain: string
      application/json: {fields: {variables: object, classes: {type: object, additionalProperties: [string]}}}

parameters:
  written: {description: "With POST: the body is a file that Puppet Server wrote to its fact cache at this time, in seconds since 1970", schema: string}
  trusted: {description: "With POST: the trusted facts from the host's certificate, as JSON", schema: string}
  context: {description: The bundle that holds the variables, schema: string}

schemas:
  Enc: {fields: {classes: ClassParameters, parameters: object, "environment?": Name}}
