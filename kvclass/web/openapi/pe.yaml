routes:
  GET /classifier-api/v1/groups:
    summary: Every PE group
    query: [inherited, pe_limit, pe_offset, token]
    reply: [PeGroup]
    problem: PeProblem
  POST /classifier-api/v1/groups:
    summary: Creates a PE group, and points to it in Location
    query: [token]
    body: PeGroupParts
    status: [303]
    problem: PeProblem
  GET /classifier-api/v1/groups/{group}:
    summary: One PE group
    query: [inherited, token]
    reply: PeGroup
    problem: PeProblem
  PUT /classifier-api/v1/groups/{group}:
    summary: Creates or overwrites a PE group
    query: [token]
    body: PeGroupParts
    reply: PeGroup
    status: [201]
    problem: PeProblem
  POST /classifier-api/v1/groups/{group}:
    summary: Applies a delta to a PE group
    query: [token]
    body: PeGroupParts
    reply: PeGroup
    problem: PeProblem
  DELETE /classifier-api/v1/groups/{group}:
    summary: Deletes a PE group
    query: [token]
    status: [204]
    problem: PeProblem
  GET /classifier-api/v1/groups/{group}/rules:
    summary: A PE group's rule, with its ancestors' rules, and as PuppetDB queries
    query: [token]
    reply: {fields: {rule: Value, rule_with_inherited: Value, translated: object}}
    problem: PeProblem
  POST /classifier-api/v1/rules/translate:
    summary: A PE rule as a query for the PuppetDB endpoint that `format` names
    write: false
    query: [token]
    formats: [nodes, inventory]
    body: [Value]
    reply: {fields: {query: [Value]}}
    problem: PeProblem
  POST /classifier-api/v1/groups/{group}/pin: &pin
    summary: Adds names to a PE group's rule
    query: [nodes, token]
    optional_body: {fields: {nodes: [Name]}}
    status: [204]
    problem: PeProblem
  POST /classifier-api/v1/groups/{group}/unpin:
    <<: *pin
    summary: Takes names out of a PE group's rule
  POST /classifier-api/v1/commands/unpin-from-all:
    <<: *pin
    summary: Takes names out of every PE group's rule
    status: []
    reply: {fields: {nodes: [{fields: {name: Name, groups: [object]}}]}}
  POST /classifier-api/v1/import-hierarchy:
    summary: Replaces all PE groups
    query: [token]
    body: [PeGroup]
    status: [204]
    problem: PeProblem
  POST /classifier-api/v1/validate/group:
    summary: Checks a PE group against the others; stores nothing
    write: false
    query: [token]
    body: PeGroupParts
    reply: PeGroup
    problem: PeProblem
  POST /classifier-api/v1/update-classes:
    summary: Does nothing, since kvclass keeps no list of Puppet's classes
    write: false
    query: [environment, token]
    status: [201]
    problem: PeProblem
  GET POST /classifier-api/v1/classified/nodes/{node}: &classify
    summary: A host's classification in PE's form; a POST may bring its facts
    write: false
    query: [dry_run, kind, token]
    reply:
      fields: {name: Name, groups: [string], classes: ClassParameters, parameters: object,
               config_data: object, "environment?": Name}
    problem: PeProblem
  POST /classifier-api/v2/classified/nodes/{node}:
    <<: *classify
    summary: A host's classification in PE's form, with its groups' names
    reply:
      fields: {name: Name, groups: [{fields: {id: string, name: string}}], classes: ClassParameters,
               parameters: object, config_data: object, "environment?": Name}
  POST /classifier-api/v1/classified/nodes/{node}/explanation:
    summary: How a host comes by its classification; stores nothing
    write: false
    query: [token]
    optional_body: {fields: {"fact?": object, "trusted?": object}}
    reply:
      fields: {node_as_received: object, match_explanations: object, leaf_groups: object,
               inherited_classifications: object, individual_classification: object,
               "final_classification?": object, "classification_sources?": object,
               "conflicts?": object}
    problem: PeProblem

parameters:
  group_in_path:
    {name: group, in: path, required: true, schema: string, example: 00000000-0000-4000-8000-000000000000}
  environment: {description: A Puppet environment, schema: string}
  inherited: {description: "Folds in the ancestors' values, unless 0 or false", schema: string}
  nodes: {description: Names with commas between them, schema: string}
  pe_limit: {name: limit, description: The most groups to give, schema: {type: integer, minimum: 1}}
  pe_offset: {name: offset, description: How many groups to skip, schema: Count}
  token: {description: The token of a client that cannot send a header, schema: string}

schemas:
  PeGroupParts:
    fields:
      id?: string
      name?: string
      parent?: string
      environment?: string
      environment_trumps?: boolean
      description?: OptionalText
      rule?: {type: [array, "null"]}
      classes?: object
      config_data?: object
      variables?: object
      serial_number?: integer
      last_edited?: string
  PeGroup:
    allOf: [PeGroupParts, {type: object, required: [id, name, parent, classes]}]
  PeProblem: {fields: {kind: string, msg: string, details: Value}}
