routes:
  GET /search:
    summary: Find the nodes that match a query
    query: [q, kind, search_view, fields, limit, after]
    formats: [json, yaml, csv]
    reply: {anyOf: [[Entry], [Name], [{fields: {name: Name}}], {fields: {count: Count, "warning?": [string]}}]}
  GET /report:
    summary: Count the matching nodes by the values of some fields
    query: [by, q, kind]
    formats: [json, yaml, csv]
    reply: Report

parameters:
  q: {description: A query; without one every node matches, schema: string, example: "class:ntp"}
  search_view: {name: view, description: What to give, schema: {enum: [entries, names, count]}}
  fields: {description: "Columns to give, with commas between", schema: string}
  by: {description: "Fields to group by, with commas between", required: true, schema: string, example: rack}

schemas:
  Report: {fields: {total: Count, row: [{fields: {count: Count}}], "warning?": [string]}}
