routes:
  GET /lint: {summary: Declarations that are probably mistakes, reply: [Finding]}
  GET /report/exceptions:
    summary: Where hosts depart from what they inherit; a page counts hosts
    query: [exceptions_view, limit, after]
    formats: [json, yaml, csv]
    reply:
      anyOf:
        - [{fields: {host: Name, kind: string, name: string, value: Value, inherited: Value, source: Name}}]
        - {fields: {hosts: Count, count: Count, kind: {type: object, additionalProperties: Count}}}

parameters:
  exceptions_view: {name: view, description: What to give, schema: {enum: [rows, count]}}

schemas:
  Finding: {fields: {check: string, message: string, node: [Name], count: Count}}
