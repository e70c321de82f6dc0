routes:
  GET /search:
    summary: Find the nodes that match a query
    query: [q, kind, search_view, fields, limit, after, offset]
    formats: [json, yaml, csv]
    reply: {anyOf: [[Entry], [Name], [{fields: {name: Name}}], {fields: {count: Count, "warning?": [string]}}]}
  GET /search/fields:
    summary: Complete the name of a field
    query: [prefix, suggestion_limit]
    reply:
      fields:
        field: [{fields: {name: string, kind: {enum: [built-in, attribute, fact, trusted]}, term: string}}]
        more: Count
  GET /search/values:
    summary: Complete a field's value, the commonest first
    query: [field, prefix, suggestion_limit, kind]
    reply:
      fields: {value: [{fields: {value: Value, count: Count, term: string}}], more: Count, warning: [string]}
  GET /report:
    summary: Count the matching nodes by the values of some fields
    query: [by, q, kind, row_limit, row_terms]
    formats: [json, yaml, csv]
    reply: Report

parameters:
  q: {description: A query; without one every node matches, schema: string, example: "class:ntp"}
  search_view: {name: view, description: What to give, schema: {enum: [entries, names, count]}}
  fields: {description: "Columns to give, with commas between", schema: string}
  by: {description: "Fields to group by, with commas between", required: true, schema: string, example: rack}
  row_limit: {name: limit, description: The most rows to give, schema: {type: integer, minimum: 1}}
  row_terms: {name: terms, description: Also give the search terms that find each row's nodes, schema: boolean}
  suggestion_limit: {name: limit, description: The most to suggest, schema: {type: integer, minimum: 1, default: 20}}
  prefix: {description: What has been typed; case is ignored, schema: string}
  field: {description: A field's name, required: true, schema: string, example: rack}

schemas:
  Report: {fields: {total: Count, row: [{fields: {count: Count}}], "more?": Count, "term?": [OptionalText], "warning?": [string]}}
