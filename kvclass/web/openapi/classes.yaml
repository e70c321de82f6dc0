routes:
  GET /class:
    summary: List classes and count their members
    query: [kind, class_contains, class_settings, limit, after, offset]
    formats: [json, yaml, csv]
    reply: [{fields: {class_id: Name, count: Count, "description?": string, "puppet?": boolean}}]
  GET /class/{class}:
    summary: Read a class and its members
    query: [kind, view, limit, after, offset]
    reply:
      fields: {class_id: Name, count: Count, member: [Name], "description?": string, "puppet?": boolean}
  PUT /class/{class}: &write_class
    summary: Create or edit a class, replacing the hosts that declare it
    query: [unknown, allow_empty, force]
    headers: [If-Match, If-None-Match]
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
      allOf: [Written, {fields: {added: Count, removed: Count, skipped: [Name], unknown: [Name], "hosts?": Count}}]
  POST /class/{class}:
    <<: *write_class
    summary: Create or edit a class, adding the listed members or the hosts that match a query
    query: [unknown, allow_empty, member_query]
  GET /class/{class}/member:
    summary: List a class's hosts, with how each comes to be in it
    query: [how, contains, limit, after, offset]
    formats: [json, yaml, csv]
    reply:
      fields:
        class_id: Name
        count: Count
        direct: Count
        inherited: Count
        cancelled: Count
        member: [{fields: {name: Name, how: Membership, inherits: boolean, source: OptionalText}}]
        description?: string
        puppet?: boolean
  DELETE /class/{class}: {summary: Remove a class from every node, headers: [If-Match, If-None-Match]}
  PUT /class/{class}/member/{node}: {summary: Declare a class on a node}
  DELETE /class/{class}/member/{node}: {summary: Take a class from a node, query: [cancel]}

parameters:
  unknown: {description: What to do with unknown members, schema: {enum: [refuse, skip, create]}}
  allow_empty: {description: Lets a PUT leave no members, schema: boolean}
  cancel: {description: Makes the node cancel the class, schema: boolean}
  member_query: {name: q, description: Adds the hosts that match; not with member, schema: string}
  how: {description: Only these hosts; without it the direct and the inherited, schema: Membership}
  contains: {description: Only hosts with this in their name, schema: string}
  class_contains: {name: contains, description: Only classes with this in their name, schema: string}
  class_settings: {name: settings, description: Adds each class's description and puppet, schema: boolean}

schemas:
  Membership: {enum: [direct, inherited, cancelled]}
