routes:
  GET /attribute:
    summary: List attributes and count the nodes that have each
    query: [kind, limit, after]
    reply: [{fields: {attribute_id: Name, count: Count}}]
  GET /attribute/{attribute}:
    summary: Read an attribute's resolved value on each node
    query: [kind, limit, after]
    reply: {fields: {attribute_id: Name, value: object, "merge?": string, "sensitive?": boolean, "by_facts?": boolean}}
  PUT /attribute/{attribute}: {summary: Change an attribute's settings, body: AttributeSettings}
  PUT /attribute/{attribute}/value:
    summary: Set an attribute on every host that matches a query
    query: [target_query]
    body: Value
    reply: {allOf: [Written, {fields: {hosts: Count, updated: Count}}]}

parameters:
  target_query: {name: q, description: "The hosts to change; name:* is all", required: true, schema: string, example: "class:ntp"}

schemas:
  AttributeSettings:
    additionalProperties: false
    fields:
      attribute_id?: Name
      merge?: {enum: [replace, deep, unique, null]}
      sensitive?: {type: [boolean, "null"]}
      by_facts?: {type: [boolean, "null"]}
