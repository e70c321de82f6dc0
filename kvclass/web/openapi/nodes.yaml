routes:
  GET /node: {summary: List nodes, query: [kind, list_view, limit, after], reply: [string]}
  GET /node/{node}:
    summary: Read a node, resolved or as declared
    query: [view, at, kind]
    headers: [If-None-Match]
    reply: {anyOf: [Entry, Declared, Enc]}
  PUT POST /node/{node}:
    summary: Create or replace a node
    query: [force]
    headers: [If-Match, If-None-Match]
    body: NodeDocument
    status: [201]
  PATCH /node/{node}:
    summary: Edit a node with a JSON Merge Patch or a JSON Patch
    query: [force]
    headers: [If-Match, If-None-Match]
    body: {anyOf: [NodeDocument, [PatchStep]]}
  DELETE /node/{node}:
    summary: Remove a node that has no children
    query: [force]
    headers: [If-Match, If-None-Match]
  PUT /node/{node}/attribute/{attribute}:
    summary: Set one attribute of a node
    headers: [If-Match, If-None-Match]
    body: Value
  DELETE /node/{node}/attribute/{attribute}:
    summary: Remove one attribute that a node sets
    headers: [If-Match, If-None-Match]

parameters:
  list_view: {name: view, description: How each node is given, schema: {enum: [uris, names]}}

schemas:
  Kind: {enum: [host, group]}
  ClassParameters: {type: object, additionalProperties: object}
  NodeDocument:
    additionalProperties: false
    fields: &node_fields
      node_id?: Name
      kind?: {enum: [host, group, null]}
      parent?: OneOrMoreNames
      parent_id?: OneOrMoreNames
      class?: OneOrMoreNames
      cancel?: OneOrMoreNames
      unset?: OneOrMoreNames
      attribute?: {type: [object, "null"]}
      class_parameter?: {type: [object, "null"], additionalProperties: {type: [object, "null"]}}
      environment?: OptionalText
      description?: OptionalText
      meta?: {type: [object, "null"]}
      match?: OptionalText
      priority?: {type: [integer, "null"], minimum: -2147483647, maximum: 2147483647}
  BatchNode:
    additionalProperties: false
    fields:
      <<: *node_fields
      if_fingerprint?: OptionalText
  Declared:
    allOf:
      - NodeDocument
      - fields: {node_id: Name, kind: Kind, parent: [Name], class: [Name], attribute: object}
  Entry:
    fields:
      node_id: Name
      parent: {description: "A URI, or a list for none or several", anyOf: [string, [string]]}
      class: [Name]
      attribute: object
      kind?: Kind
      class_parameter?: ClassParameters
      environment?: Name
      description?: string
      match?: string
      priority?: integer
  PatchStep:
    fields:
      op: {enum: [add, remove, replace, move, copy, test]}
      path: string
      from?: string
      value?: Value
