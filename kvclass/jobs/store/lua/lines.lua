-- A job's way through the indexes. The unfinished jobs of a queue and host form a line, and only
-- the first of a line is in the queue's stream, so they run in order.
local base = require("base")

local key = base.key
local lines = { GROUP = "workers", CONSUMER = "gateway" }

local KEPT_JOBS, KEPT_BYTES, TRIMMED_PER_CALL = 50000, 64 * 1024 * 1024, 1000

-- Sorts by host, then by age.
function lines.place(host, id)
  return host .. " " .. string.rep("0", 14 - #id) .. id
end

function lines.id_at(place)
  return string.match(place, " 0*(%d+)$")
end

function lines.save(job)
  base.write("records", job.id, job)
end

function lines.open(queue)
  redis.call("XGROUP", "CREATE", key("stream", queue), lines.GROUP, "0", "MKSTREAM")
end

function lines.first(queue, host)
  local found = redis.call("ZRANGEBYLEX", key("lines", queue), "[" .. host .. " ",
    "(" .. host .. "!", "LIMIT", 0, 1)
  return found[1] and lines.id_at(found[1])
end

function lines.offer(job)
  job.entry = redis.call("XADD", key("stream", job.queue), "*", "job", job.id)
end

function lines.withdraw(job)
  if job.entry then
    redis.call("XACK", key("stream", job.queue), lines.GROUP, job.entry)
    redis.call("XDEL", key("stream", job.queue), job.entry)
  end
  job.entry, job.lease = nil, nil
end

function lines.set_status(job, status)
  redis.call("ZREM", key("status", job.queue, job.status), job.id)
  redis.call("ZADD", key("status", job.queue, status), job.id, job.id)
  job.status = status
end

-- A dry run that failed holds nothing back.
function lines.has_ended(job)
  return job.status == "PASSED" or (job.status == "FAILED" and job.dry_run)
end

local function count_bytes(job, sign)
  redis.call("HINCRBY", key("ended_bytes"), job.queue, base.whole(sign * job.bytes))
end

function lines.keep_ended(job)
  redis.call("ZADD", key("ended", job.queue), base.whole(job.finished), job.id)
  count_bytes(job, 1)
end

function lines.index(job)
  local place = lines.place(job.host, job.id)
  redis.call("ZADD", key("status", job.queue, job.status), job.id, job.id)
  redis.call("ZADD", key("by_host"), 0, place)
  if lines.has_ended(job) then
    lines.keep_ended(job)
  else
    redis.call("ZADD", key("lines", job.queue), 0, place)
  end
end

function lines.step_out(job)
  local was_first = lines.first(job.queue, job.host) == job.id
  redis.call("ZREM", key("lines", job.queue), lines.place(job.host, job.id))
  local next_id = was_first and lines.first(job.queue, job.host)
  if next_id then
    local following = base.read("records", next_id)
    lines.offer(following)
    lines.save(following)
  end
end

function lines.remove(job)
  if lines.has_ended(job) then
    redis.call("ZREM", key("ended", job.queue), job.id)
    count_bytes(job, -1)
  else
    lines.withdraw(job)
    redis.call("ZREM", key("due", job.queue), job.id)
    lines.step_out(job)
  end
  redis.call("ZREM", key("status", job.queue, job.status), job.id)
  redis.call("ZREM", key("by_host"), lines.place(job.host, job.id))
  redis.call("HDEL", key("records"), job.id)
  redis.call("HDEL", key("reports"), job.id)
  if redis.call("HINCRBY", key("pack_users"), job.pack, -1) <= 0 then
    redis.call("HDEL", key("pack_users"), job.pack)
    redis.call("HDEL", key("packs"), job.pack)
  end
end

-- Forgets the jobs that ended longest ago.
function lines.trim(queue)
  for _ = 1, TRIMMED_PER_CALL do
    local count = redis.call("ZCARD", key("ended", queue))
    local bytes = tonumber(redis.call("HGET", key("ended_bytes"), queue) or 0)
    if count <= 1 or (count <= KEPT_JOBS and bytes <= KEPT_BYTES) then
      return
    end
    lines.remove(base.read("records", redis.call("ZRANGE", key("ended", queue), 0, 0)[1]))
  end
end

function lines.drop_indexes(queue)
  redis.call("UNLINK", key("stream", queue), key("lines", queue), key("due", queue),
    key("ended", queue))
  for _, status in ipairs(base.STATUSES) do
    redis.call("UNLINK", key("status", queue, status))
  end
  redis.call("HDEL", key("ended_bytes"), queue)
end

return lines
