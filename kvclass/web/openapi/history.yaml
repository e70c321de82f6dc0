routes:
  GET /history:
    summary: List revisions, newest first
    query: [node, class, actor, of_change_id, since, limit, before, items]
    reply: [Revision]
  GET /history/{revision}: {summary: Read one revision, query: [items], reply: Revision}
  POST /history/{revision}/revert:
    summary: Undo a revision with a new one
    query: [force]
    reply:
      allOf: [Written, {fields: {reverted: [Count], created: Count, updated: Count, deleted: Count}}]
  POST /node/{node}/rename:
    summary: Rename a node; its children follow
    query: [force]
    headers: [If-Match, If-None-Match]
    body: {additionalProperties: false, fields: {to: Name}}

parameters:
  revision_in_path: {name: revision, in: path, required: true, schema: Count, example: 1}
  node: {description: Only what concerns this node or its ancestors, schema: Name}
  actor: {description: Only this actor's writes, schema: string}
  of_change_id: {name: change_id, description: Only this job's writes, schema: string}
  since: {description: Only after this revision or time, schema: {anyOf: [Count, string]}}
  before: {description: Only before this revision, schema: {type: integer, minimum: 1}}
  items: {description: The most items to give of each change, schema: Count}

schemas:
  Revision:
    fields:
      revision: Count
      time: {type: string, format: date-time}
      actor: string
      comment: string
      change_id: string
      more?: Count
      change:
        - fields:
            node_id?: Name
            class_id?: Name
            attribute_id?: Name
            renamed?: boolean
            before: Value
            after: Value
