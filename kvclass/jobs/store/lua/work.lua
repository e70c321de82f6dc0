-- luacheck: read globals ARGV
-- Leases. A job is leased while its stream entry is pending, and the entry's idle time is the
-- lease's age. A lease that has run out still counts until a claim takes the job back.
local base = require("base")
local lines = require("lines")

local key = base.key
local work = {}

local FIRST_DELAY, LONGEST_DELAY = 1000, 60000
-- A worker's death is seldom the job's fault, so a job may lose this many beyond its retries.
local SPARE_WORKERS = 8
-- After this many, it runs alone: if it is the cause, it takes no other job with it.
local SUSPECT_AFTER = 2
local TAKEN_BACK_PER_CALL = 500

local function finish(job, status)
  lines.set_status(job, status)
  job.finished = base.now
  if lines.has_ended(job) then
    job.bytes = job.bytes + redis.call("HSTRLEN", key("reports"), job.id)
    lines.step_out(job)
    lines.keep_ended(job)
  end
end

local function wait_again(job)
  lines.set_status(job, "WAITING")
  lines.offer(job)
end

local function job_of(entry)
  return base.read("records", entry[2][2])
end

local function take_back_lapsed(queue, lease_milliseconds)
  local reply = redis.call("XAUTOCLAIM", key("stream", queue.name), lines.GROUP, lines.CONSUMER,
    lease_milliseconds, "0-0", "COUNT", TAKEN_BACK_PER_CALL)
  for _, entry in ipairs(reply[2]) do
    local job = job_of(entry)
    lines.withdraw(job)
    job.lapses = (job.lapses or 0) + 1
    job.message = "the worker " .. job.worker .. " stopped answering"
    redis.call("HDEL", key("reports"), job.id)
    if job.lapses > queue.retries + SPARE_WORKERS then
      job.message = job.message .. ", and " .. base.whole(job.lapses - 1) .. " did before it"
      finish(job, "FAILED")
    else
      wait_again(job)
    end
    lines.save(job)
  end
end

local function offer_due(queue)
  local due = key("due", queue.name)
  for _, id in ipairs(redis.call("ZRANGEBYSCORE", due, "-inf", base.whole(base.now),
    "LIMIT", 0, TAKEN_BACK_PER_CALL)) do
    local job = base.read("records", id)
    redis.call("ZREM", due, id)
    lines.offer(job)
    lines.save(job)
  end
end

local function next_entries(queue, count)
  local stream = key("stream", queue.name)
  if redis.call("XLEN", stream) == redis.call("ZCARD", key("status", queue.name, "RUNNING")) then
    return {}
  end
  local reply = redis.call("XREADGROUP", "GROUP", lines.GROUP, lines.CONSUMER, "COUNT", count,
    "STREAMS", stream, ">")
  if not (reply and reply[1]) then
    return {}
  end
  -- The Redis of `--memory` gives the stream's name and entries without a list around them.
  return reply[2] or reply[1][2]
end

local function claim_from(queue, claim, taken)
  for _, entry in ipairs(next_entries(queue, claim.count - #taken)) do
    local job = job_of(entry)
    local is_suspect = (job.lapses or 0) >= SUSPECT_AFTER
    if #taken >= claim.count or (is_suspect and #taken > 0) then
      lines.withdraw(job)
      lines.offer(job)
    else
      lines.set_status(job, "RUNNING")
      job.attempt, job.lease = job.attempt + 1, claim.lease .. job.id
      job.worker, job.started, job.finished = claim.worker, base.now, nil
      taken[#taken + 1] = job
      claim.count = is_suspect and 1 or claim.count
    end
    lines.save(job)
  end
end

-- Gives the jobs' records, their queues' records, and each pack's id and bytes.
function work.claim(text, ...)
  local claim, names, taken, sources = cjson.decode(text), { ... }, {}, {}
  names = #names > 0 and names or base.queue_names()
  for i = 1, #names do
    local queue = base.read("queues", names[(i + claim.turn) % #names + 1])
    if queue then
      local had = #taken
      take_back_lapsed(queue, base.whole(claim.milliseconds))
      if had < claim.count and not queue.paused and (queue.remote or claim.is_local) then
        offer_due(queue)
        claim_from(queue, claim, taken)
      end
      if #taken > had then
        sources[#sources + 1] = cjson.encode(queue)
      end
    end
  end
  local records, packs, seen = {}, {}, {}
  for i, job in ipairs(taken) do
    records[i] = cjson.encode(job)
    if not seen[job.pack] then
      seen[job.pack] = true
      packs[#packs + 1] = { job.pack, redis.call("HGET", key("packs"), job.pack) }
    end
  end
  return { records, sources, packs }
end

local function settle(job, queue, row, report)
  lines.withdraw(job)
  job.settled, job.message = row.lease, row.message
  redis.call("HSET", key("reports"), job.id, report)
  if row.status == "FAILED" then
    job.failures = (job.failures or 0) + 1
  end
  if row.status == "FAILED" and job.failures <= queue.retries and not job.dry_run then
    local delay = math.min(FIRST_DELAY * 2 ^ (job.failures - 1), LONGEST_DELAY)
    lines.set_status(job, "WAITING")
    redis.call("ZADD", key("due", job.queue), base.whole(base.now + delay), job.id)
  else
    finish(job, row.status)
  end
  lines.save(job)
end

local function release(job)
  job.settled, job.attempt, job.worker, job.started = job.lease, job.attempt - 1, nil, nil
  lines.withdraw(job)
  wait_again(job)
  lines.save(job)
end

local function extend(job)
  redis.call("XCLAIM", key("stream", job.queue), lines.GROUP, lines.CONSUMER, 0, job.entry,
    "JUSTID")
end

-- Rows that report come first, and their reports follow as arguments. Gives the lost ids.
function work.report(text)
  local lost, queues = {}, {}
  for i, row in ipairs(cjson.decode(text)) do
    local job = base.read("records", row.id)
    if not job or job.lease ~= row.lease then
      if not job or row.act == "extend" or job.settled ~= row.lease then
        lost[#lost + 1] = row.id
      end
    elseif row.act == "report" then
      queues[job.queue] = queues[job.queue] or base.read("queues", job.queue)
      settle(job, queues[job.queue], row, ARGV[i + 2])
    elseif row.act == "release" then
      release(job)
    else
      extend(job)
    end
  end
  for name in pairs(queues) do
    lines.trim(name)
  end
  return lost
end

work.retry = base.on_job(function(job)
  if job.status ~= "FAILED" then
    return base.refusal("conflict", "job " .. job.id .. " is " .. job.status
      .. ", and only a FAILED job can be retried")
  elseif job.dry_run then
    return base.refusal("conflict", "job " .. job.id .. " is a dry run; start a new one")
  end
  job.failures, job.lapses, job.finished = nil, nil, nil
  wait_again(job)
  lines.save(job)
  return 1
end)

work.delete = base.on_job(function(job, lease_milliseconds)
  if job.status == "RUNNING" then
    local pending = redis.call("XPENDING", key("stream", job.queue), lines.GROUP,
      job.entry, job.entry, 1)[1]
    if pending and pending[3] < tonumber(lease_milliseconds) then
      return base.refusal("conflict", "job " .. job.id .. " is running on " .. job.worker)
    end
  end
  lines.remove(job)
  return 1
end)

local function on_state(command)
  return function(id, lease, handler, ...)
    local job = base.read("records", id)
    if not job or job.lease ~= lease then
      return base.refusal("conflict", "that lease on job '" .. id .. "' is not held")
    end
    return redis.call(command, key("state", job.queue), job.host .. " " .. handler, ...)
  end
end

work.state, work.put_state, work.delete_state = on_state("HGET"), on_state("HSET"), on_state("HDEL")

return work
