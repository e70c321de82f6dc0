routes:
  POST /batch:
    summary: Write many documents as one revision
    query: [force]
    body: [BatchItem]
    reply: {allOf: [Written, {fields: {created: Count, updated: Count, deleted: Count}}]}
  POST /batch/preview:
    summary: The dry run of more documents than one batch may hold
    query: [force]
    body: [BatchItem]
    reply: DryRun
  GET /export:
    summary: Every declaration or resolved entry, one JSON document a line
    query: [view, kind]
    formats: [jsonl]
    media: {application/jsonl: Value}
  GET /check: {summary: Compare the store's indexes with its declarations, reply: Checked}
  POST /check:
    summary: Repair the store's indexes
    reply: {allOf: [Checked, Written, {fields: {repaired: Count}}]}

schemas:
  BatchItem:
    anyOf:
      - allOf: [BatchNode, {required: [node_id]}]
      - additionalProperties: false
        fields: {node_id: Name, delete: {const: true}, "if_fingerprint?": OptionalText}
      - additionalProperties: false
        fields: {class_id: Name, "description?": OptionalText, "puppet?": {type: [boolean, "null"]}}
      - allOf: [AttributeSettings, {required: [attribute_id]}]
  Checked: {fields: {revision: Count, nodes: Count, problem: [string]}}
