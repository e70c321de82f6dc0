routes:
  GET /whoami:
    summary: The caller's name and scopes
    reply: {fields: {name: string, scope: [string], open: boolean}}
  GET /token:
    summary: List tokens, without their secrets
    query: [limit, after]
    formats: [json, yaml, csv]
    reply: [{fields: {name: string, scope: [string], created: string, created_by: string}}]
  POST /token:
    summary: Create a token, whose secret is shown only in this reply
    body: {fields: {name: Name, scope: [string], "expires?": string, "max_affected?": integer}}
    status: [201]
  DELETE /token/{token}: {summary: Revoke a token on every gateway}
  GET /freeze:
    summary: Whether the store is frozen, since when and why
    reply: {fields: {frozen: boolean}}
  PUT POST /freeze: {summary: "Freeze the store: only admins write, and rules move no host"}
  DELETE /freeze: {summary: Lift the freeze}

parameters:
  token_in_path: {name: token, in: path, required: true, schema: Name, example: billing}
