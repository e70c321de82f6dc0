routes:
  GET /class:
    summary: List classes and count their members
    query: [kind, limit, after]
    formats: [json, yaml, csv]
    reply: [{fields: {class_id: Name, count: Count}}]
  GET /class/{class}:
    summary: Read a class and its members
    query: [kind, view, limit, after]
    reply:
      fields: {class_id: Name, count: Count, member: [Name], "description?": string, "puppet?": boolean}
  PUT /class/{class}: &write_class
    summary: Create or edit a class, replacing the hosts that declare it
    query: [unknown, allow_empty]
    optional_body:
      additionalProperties: false
      fields:
        class_id?: Name
        member?: OneOrMoreNames
        description?: OptionalText
        puppet?: {type: [boolean, "null"]}
        count?: Count
    status: [201]
    reply:
      allOf: [Written, {fields: {added: Count, removed: Count, skipped: [Name], unknown: [Name]}}]
  POST /class/{class}: {<<: *write_class, summary: "Create or edit a class, adding members"}
  DELETE /class/{class}: {summary: Remove a class from every node}
  PUT /class/{class}/member/{node}: {summary: Declare a class on a node}
  DELETE /class/{class}/member/{node}: {summary: Take a class from a node, query: [cancel]}

parameters:
  unknown: {description: What to do with unknown members, schema: {enum: [refuse, skip, create]}}
  allow_empty: {description: Lets a PUT leave no members, schema: boolean}
  cancel: {description: Cancels the class if it would still be inherited, schema: boolean}
