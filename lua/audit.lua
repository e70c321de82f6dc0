-- The audit trail. An event is "ID JSON" in a sorted set whose scores are all 0, so that two trails
-- merge by adding one to the other. The ID is its time in microseconds.
--
-- Any token can sign in, so sign-ins have a set of their own, and push nothing else out.
local audit = {}

local MOST_EVENTS = 50000
local BATCH = 500

local function trails(keys)
  return { keys.audit, keys.audit_sessions }
end

local function trim(key)
  while redis.call("ZCARD", key) > MOST_EVENTS do
    local excess = math.min(redis.call("ZCARD", key) - MOST_EVENTS, BATCH)
    redis.call("ZREM", key, unpack(redis.call("ZRANGE", key, 0, excess - 1)))
  end
end

-- `event` is JSON: {action, actor, subject, comment, detail}.
function audit.record(keys, action, event)
  local now, both = redis.call("TIME"), trails(keys)
  local id = now[1] * 1e6 + now[2]
  for _, key in ipairs(both) do -- IDs only grow, whatever the clock does.
    local newest = redis.call("ZREVRANGE", key, 0, 0)[1]
    id = math.max(id, newest and string.sub(newest, 1, 16) + 1 or 0)
  end
  local key = both[string.find(action, "^session%.") and 2 or 1]
  redis.call("ZADD", key, 0, string.format("%016.0f %s", id, event))
  trim(key)
end

-- For a restore, which must not erase what has happened since its backup.
function audit.carry_over(live, staged)
  for i, key in ipairs(trails(live)) do
    local target = trails(staged)[i]
    for first = 0, redis.call("ZCARD", key) - 1, BATCH do
      local scored = {}
      for n, event in ipairs(redis.call("ZRANGE", key, first, first + BATCH - 1)) do
        scored[2 * n - 1], scored[2 * n] = "0", event
      end
      redis.call("ZADD", target, unpack(scored))
    end
    trim(target)
  end
end

return audit
