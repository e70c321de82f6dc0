# kvclass/web/openapi/common.yaml explains the keys.
routes:
  PUT /handler/{sha256}:
    summary: Store a queue's file or manifest
    upload: application/octet-stream
    reply: {allOf: [Written, {fields: {sha256: Sha256}}]}
  GET /handler/{sha256}:
    summary: Fetch a queue's file or manifest
    media: {application/octet-stream: Bytes}
  GET /queue: {summary: List queues, query: [limit, after], reply: [Queue]}
  GET /queue/{queue}: {summary: Read a queue and count its jobs, reply: Queue}
  PUT /queue/{queue}:
    summary: Create or replace a queue whose files are stored
    body: {allOf: [QueueSettings, {fields: {manifest: Sha256}}]}
    status: [201]
  DELETE /queue/{queue}:
    summary: Remove a queue with its jobs; one that keeps states needs force
    query: [force]
  POST /queue/{queue}/run:
    summary: Start jobs by hand; without host or q, for all hosts that match when
    optional_body:
      additionalProperties: false
      fields: {"host?": [Name], "q?": string, "check?": boolean, "event?": JobEvent}
      examples: [{host: [web1], check: true}]
    reply: {allOf: [Written, {fields: {job: [string]}}]}
  POST /queue/{queue}/pause: {summary: Hold a queue's jobs}
  POST /queue/{queue}/confirm:
    summary: Let a paused queue go on
    query: [discard]
    reply: {allOf: [Written, {fields: {jobs: Count}}]}
  GET /job:
    summary: List jobs, newest first
    query: [job_queue, job_host, job_status, limit, job_before]
    reply: [JobSummary]
  GET /job/{job}:
    summary: Read a job with its entries and what each handler did
    reply:
      allOf:
        - JobSummary
        - fields: {before: JobEntry, after: JobEntry, handler: [HandlerReport], outputs: object}
  POST /job/{job}/retry: {summary: Run a FAILED job again}
  DELETE /job/{job}: {summary: Remove a job}
  POST /work/claim:
    summary: Take jobs to run, waiting for some
    write: false
    endless: true
    body:
      additionalProperties: false
      fields:
        worker: Name
        count?: {type: integer, minimum: 1}
        wait?: Seconds
        queue?: [Name]
        local?: boolean
    reply:
      fields:
        job: [ClaimedJob]
        warning?: [string]
  POST /work/report:
    summary: Report on jobs, and extend or give back leases
    write: false
    body:
      additionalProperties: false
      fields: {worker: Name, "report?": [JobReport], "extend?": [Lease], "release?": [Lease]}
    reply: {fields: {lost: [string]}}
  GET /work/state/{job}:
    summary: Read a handler's state for the job's host
    query: [lease, state_handler]
    media: {application/octet-stream: Bytes}
  PUT /work/state/{job}:
    summary: Store a handler's state for the job's host
    write: false
    query: [lease, state_handler]
    upload: application/octet-stream
    reply: {fields: {bytes: Count}}
  DELETE /work/state/{job}:
    summary: Remove a handler's state for the job's host
    write: false
    query: [lease, state_handler]
    reply: {fields: {bytes: Count}}

parameters:
  sha256_in_path: {name: sha256, in: path, required: true, schema: Sha256}
  queue_in_path: {name: queue, in: path, required: true, schema: Name, example: dns}
  job_in_path: {name: job, in: path, required: true, schema: Name, example: "1"}
  discard: {description: Drops the held jobs, schema: boolean}
  job_queue: {name: queue, description: Only this queue's jobs, schema: Name}
  job_host: {name: host, description: Only this host's jobs, schema: Name}
  job_status: {name: status, description: Only jobs with this status, schema: JobStatus}
  job_before: {name: before, description: From the Link to the next page, schema: string}
  lease: {description: From the claim, required: true, schema: Name}
  state_handler: {name: handler, description: The handler's path, required: true, schema: Name}

schemas:
  Sha256: {type: string, pattern: "^[0-9a-f]{64}$"}
  Bytes: {type: string, format: binary}
  Seconds: {type: number, minimum: 0}
  JobEvent: {enum: [enter, leave, change, manual]}
  JobStatus: {enum: [WAITING, RUNNING, PASSED, FAILED]}
  JobEntry: {description: The resolved host, type: [object, "null"]}
  QueueSettings:
    fields:
      when: string
      on?: [{enum: [enter, leave, change]}]
      remote?: boolean
      retries?: Count
      timeout?: Seconds
      limit?: Count
      secrets?: boolean
      description?: string
  Queue:
    allOf:
      - QueueSettings
      - fields:
          name: Name
          manifest: Sha256
          handler: [string]
          paused: {anyOf: ["null", {fields: {reason: string, since: string}}]}
          count: {fields: {WAITING: Count, RUNNING: Count, PASSED: Count, FAILED: Count}}
  JobSummary:
    fields:
      job_id: string
      queue: Name
      host: Name
      event: JobEvent
      revision: Count
      status: JobStatus
      attempt: Count
      dry_run: boolean
      worker: OptionalText
      created: string
      started: OptionalText
      finished: OptionalText
      message: string
      secrets: boolean
      withheld?: {description: Only admins see what this job was given and said, const: true}
  ClaimedJob:
    fields:
      job_id: string
      lease: string
      lease_seconds: Seconds
      secrets: boolean
      queue: Name
      manifest: Sha256
      host: Name
      event: JobEvent
      revision: Count
      before: JobEntry
      after: JobEntry
      attempt: Count
      dry_run: boolean
      timeout: Seconds
  Lease: {fields: {job_id: Name, lease: Name}}
  HandlerReport:
    fields: {name: string, status: {enum: [PASSED, FAILED]}, message: string, output: string, seconds: Seconds}
  JobReport:
    fields: {job_id: Name, lease: Name, status: {enum: [PASSED, FAILED]}, handler: [HandlerReport], "outputs?": object}
