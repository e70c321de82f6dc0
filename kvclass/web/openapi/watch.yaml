routes:
  GET /watch:
    summary: Follow changes as server-sent events
    query: [watched_node, q, watch_view]
    media: {text/event-stream: string}
    endless: true

parameters:
  watched_node: {name: node, description: Only when this host's classification changes, schema: Name}
  watch_view: {name: view, description: A notice leaves the entry out, schema: {enum: [entry, notice]}}
