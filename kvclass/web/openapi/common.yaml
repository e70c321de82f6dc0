# Each file here may have `routes`, `parameters` and `schemas`; all files share their names.
#
# A route is "METHOD [METHOD...] /path", with:
#   summary              one line
#   query, headers       keys of `parameters`; {x} in the path is the parameter x_in_path
#   body, optional_body  a schema
#   upload               the media type of a body that is a file
#   reply                a schema, sent as JSON or YAML; for a write, Written unless given
#   media                {media type: schema} for other replies
#   formats              the values of `format`, if not json and yaml; csv adds text/csv
#   problem              the schema of a refusal, sent as JSON, where it is not a problem document
#   status               successes besides 200
#   write                false for a POST that takes no write options
#   endless              true for a stream, which is then not fuzzed
#
# A schema is JSON Schema, or for short: `string` (a type), `Name` (a schema by name), `[X]` (a
# list of X), or `{fields: {a: X, "b?": Y}}` (an object that has a, and may have b).
routes:
  GET /openapi.json:
    summary: This description
    reply: {fields: {openapi: string, info: object, paths: object, components: object}}
  GET /healthz: {summary: Whether the process runs, reply: {fields: {status: {const: alive}}}}
  GET /metrics: {summary: Metrics for Prometheus, formats: [text], media: {text/plain: string}}
  GET /readyz:
    summary: Whether the gateway has loaded the fleet
    reply: {fields: {status: {const: ready}, store: {enum: [current, loading, away, writes-fail]}, "detail?": string}}

parameters:
  node_in_path: {name: node, in: path, required: true, schema: Name, example: web1}
  class_in_path: {name: class, in: path, required: true, schema: Name, example: ntp}
  attribute_in_path: {name: attribute, in: path, required: true, schema: Name, example: rack}
  kind: {description: Which nodes count, schema: {enum: [host, group, all]}}
  view: {description: With or without what is inherited, schema: {enum: [resolved, declared]}}
  limit: {description: The most items in one page, schema: {type: integer, minimum: 1}}
  after: {description: The last name of the previous page, schema: string}
  offset: {description: How many items to skip; not with after, schema: Count}
  force: {description: Overrides the guard that would refuse the write, schema: boolean}
  at: {description: "A revision, an ISO 8601 time or an age such as 2h", schema: {anyOf: [Count, string]}, example: 1}
  comment: {description: Kept in history, schema: string}
  change_id: {description: Shared by the writes of one job, schema: string}
  dry_run: {description: Stores nothing and says what would change, schema: boolean}
  max_affected: {description: Refuses a write that changes more hosts, schema: Count}
  if_effect: {description: Refuses a write unless a dry run would give this effect, schema: string}
  examples: {description: How many hosts a dry run lists for each difference; 3 unless given, schema: Count}
  If-Match: {in: header, description: The ETag of the declared view, schema: string}
  If-None-Match: {in: header, description: "An ETag; on a write, * only creates", schema: string}

headers:
  X-Kvclass-Revision: {description: The revision that the reply is about, required: true, schema: {type: integer}}
  ETag: {description: For If-Match and If-None-Match, schema: {type: string}}
  X-Kvclass-Total: {description: How many items there are on all pages, schema: {type: integer}}
  Link: {description: The next page while there is one, schema: {type: string}}

schemas:
  Name: {type: string, minLength: 1, maxLength: 255}
  OneOrMoreNames: {anyOf: [string, [string], "null"]}
  OptionalText: {type: [string, "null"]}
  Count: {type: integer, minimum: 0}
  Value: {description: Any JSON value}
  Written:
    fields: {revision: Count, changed: boolean, warning: [string], "affected?": Count}
  DryRun:
    allOf:
      - Written
      - fields: {dry_run: {const: true}, affected: Count, unaffected: Count, difference: [Difference], "more_differences?": Count, effect: string}
  Difference:
    fields:
      kind:
        enum: [created, deleted, gain_class, lose_class, set_attribute, change_attribute,
               lose_attribute, class_parameter, environment, parent, other, renamed, classified,
               unclassified, plain_tag, puppet_class]
      name?: string
      parameter?: string
      count: Count
      example: [{fields: {node_id: Name, "before?": Value, "after?": Value}}]
      summary: string
  Problem:
    description: RFC 9457. `code` is stable, and decides which other members there are.
    fields:
      type: string
      title: string
      status: integer
      detail: string
      code: string
      allow?: [string]
      child?: [Name]
      source?: Name
      unknown?: [string]
      position?: Count
      later?: [Count]
      affected?: Count
      difference?: [Difference]
