routes:
  GET /lint: {summary: Declarations that are probably mistakes, reply: [Finding]}
  GET /report/exceptions:
    summary: Where hosts depart from what they inherit; a page counts hosts
    query: [limit, after]
    formats: [json, yaml, csv]
    reply: [{fields: {host: Name, kind: string, name: string, value: Value, inherited: Value, source: Name}}]

schemas:
  Finding: {fields: {check: string, message: string, node: [Name], count: Count}}
