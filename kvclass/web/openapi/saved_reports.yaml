routes:
  GET /report/saved:
    summary: List saved reports
    query: [limit, after]
    formats: [json, yaml, csv]
    reply: [SavedReport]
  GET /report/saved/{report}: {summary: Read a saved report's definition, reply: SavedReport}
  GET /report/saved/{report}/result:
    summary: Run a saved report
    query: [row_limit, row_terms]
    formats: [json, yaml, csv]
    reply: Report
  PUT /report/saved/{report}:
    summary: Save a report under a name
    body:
      additionalProperties: false
      fields:
        by: {anyOf: [Name, [Name]]}
        name?: Name
        q?: OptionalText
        kind?: {enum: [host, group, all, null]}
        description?: OptionalText
      examples: [{by: [rack]}]
    status: [201]
  DELETE /report/saved/{report}: {summary: Remove a saved report}

parameters:
  report_in_path: {name: report, in: path, required: true, schema: Name, example: racks}

schemas:
  SavedReport:
    fields: {name: Name, by: [Name], q: string, kind: {enum: [host, group, all]}, description: string}
