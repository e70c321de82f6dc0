-- luacheck: read globals KEYS
-- The keys, the clock and the refusals of one call. docs/redis.md describes the keys that are the
-- truth. These indexes follow from them, and are built anew after a restore:
--
--   jobs:lines:QUEUE (sorted set): `HOST ID` of each unfinished job. Only a host's first can run.
--   jobs:stream:QUEUE (stream): Those first jobs. One that is pending in the group `workers` is
--     leased, and a claim takes it back after 15 s without word from its worker.
--   jobs:due:QUEUE (sorted set): Jobs that wait to be retried: 1 s at first, doubling up to 60 s.
--   jobs:status:QUEUE:STATUS, jobs:by_host (sorted set): Ids, and `HOST ID`, for listing.
--   jobs:ended:QUEUE, jobs:ended_bytes (sorted set, hash): Passed jobs and finished dry runs. A
--     queue keeps the newest 50,000, within 64 MiB.
--   jobs:pack_users (hash): How many jobs each pack still has.
local base = { STATUSES = { "WAITING", "RUNNING", "PASSED", "FAILED" } }

function base.key(...)
  return KEYS[1] .. ":jobs:" .. table.concat({ ... }, ":")
end

base.CURSORS = KEYS[1] .. ":cursors"
base.HISTORY = KEYS[1] .. ":history"

function base.cursor_field(queue)
  return "queue:" .. queue
end

local head = redis.call("HMGET", KEYS[1] .. ":meta", "store", "position")
base.store, base.position = head[1], head[2]

local time = redis.call("TIME")
base.now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)

function base.whole(number)
  return string.format("%d", number)
end

-- Return it before the first write: Redis does not roll back.
function base.refusal(code, detail)
  return redis.error_reply("REFUSED " .. code .. " " .. detail)
end

function base.read(hash, field)
  local text = redis.call("HGET", base.key(hash), field)
  return text and cjson.decode(text) or nil
end

function base.write(hash, field, record)
  redis.call("HSET", base.key(hash), field, cjson.encode(record))
end

function base.queue_names()
  local names = redis.call("HKEYS", base.key("queues"))
  table.sort(names)
  return names
end

-- Wraps an action on the queue that its first argument names.
function base.on_queue(action)
  return function(name, ...)
    local queue = base.read("queues", name)
    if not queue then
      return base.refusal("not-found", "there is no queue '" .. name .. "'")
    end
    return action(queue, ...)
  end
end

function base.on_job(action)
  return function(id, ...)
    local job = base.read("records", id)
    if not job then
      return base.refusal("not-found", "there is no job '" .. id .. "'")
    end
    return action(job, ...)
  end
end

return base
