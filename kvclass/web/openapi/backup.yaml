routes:
  GET /backup:
    summary: A consistent copy of the whole store
    formats: [gzip]
    media: {application/gzip: {type: string, format: binary}}
  POST /restore:
    summary: Replace the whole store with a backup; max_affected is refused
    query: [force]
    upload: application/octet-stream
    reply: {allOf: [Written, {fields: {time: string, nodes: Count, replaced: Count, dry_run: boolean}}]}
