routes:
  POST /host-list:
    summary: Check pasted names or a CSV, TSV or xlsx file against the fleet; stores nothing
    write: false
    query: [file_name, list_class, sheet, host_column, hidden_rows]
    upload: application/octet-stream
    reply:
      fields:
        host: [Name]
        unknown: [{fields: {name: Name, did_you_mean: [Name]}}]
        invalid: [string]
        warning: [string]

parameters:
  file_name: {name: name, description: The file's name; without one the body is pasted text, schema: string}
  sheet: {description: The workbook's sheet, schema: string}
  list_class: {name: class, description: Leaves out the rows that say no to this class, schema: string}
  host_column: {description: The heading of the column that names the host, schema: string}
  hidden_rows: {description: What to do with a workbook's hidden and filtered rows, schema: {enum: [skip, include]}}
