routes:
  GET /node/{node}/cancelled:
    summary: The classes that a node's parents cancel
    reply: [string]
  GET /node/{node}/explain:
    summary: Where a node's classes and values come from
    query: [class, key, at]
    reply:
      fields:
        node_id: Name
        class: [Explained]
        attribute: [Explained]
        class_parameter: [Explained]
        environment?: Explained
        rule: [ExplainedRule]
        ancestry:
          - fields:
              node_id: Name
              kind: Kind
              parent: [{fields: {node_id: Name, link: {enum: [declared, default, matched]}}}]

parameters:
  class: {description: Only what concerns this class, schema: Name}
  key: {description: "A class, an attribute, CLASS::PARAMETER or environment", schema: Name}

schemas:
  Declaration:
    fields:
      node_id: Name
      action: {enum: [give, cancel, set, unset]}
      value?: Value
      path?: [Name]
  Explained:
    fields:
      name: string
      parameter?: Name
      state: {enum: [member, cancelled, set, unset, absent, inactive]}
      value?: Value
      winner: {anyOf: [Declaration, "null"]}
      overrode: [Declaration]
      merge?: string
      merged?: [Declaration]
      elsewhere?: {fields: {groups: Count, hosts: Count, group: [Name]}}
      unmatched?: {fields: {rule: [ExplainedRule], rules: Count}}
  ExplainedRule:
    fields:
      node_id: Name
      state: {enum: [matched, skipped, unmatched]}
      match: {anyOf: [string, "null"]}
      held?: boolean
      undecided?: boolean
      condition?: [{fields: {text: string, held: boolean, "undecided?": boolean, value: [Value], values: Count}}]
