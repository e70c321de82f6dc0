routes:
  GET /session:
    summary: Whether the caller is signed in, and as whom
    reply: Session
  POST /session:
    summary: Sign a browser in, by setting a cookie that stands for the token
    write: false
    body: {fields: {token: string}}
    reply: Session
  DELETE /session:
    summary: Sign a browser out, by removing its cookie
    write: false
    reply: Session

schemas:
  Session:
    fields:
      signed_in: boolean
      name?: string
      scope?: [string]
      expires?: OptionalText
      max_affected?: {type: [integer, "null"]}
      open?: boolean
      detail?: string
