routes:
  POST /host-list:
    summary: Check pasted names or a CSV, TSV or xlsx file against the fleet; stores nothing
    write: false
    query: [file_name, sheet]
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
