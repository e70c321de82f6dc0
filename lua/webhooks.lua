-- Webhooks, and the messages that wait for them. Gateways write the messages and send them.
--
--   webhooks               each name, with its settings as JSON
--   webhook_cursor         "STORE POSITION": how far history has been turned into messages
--   webhook_steps          the steps of stored changes that are still to be turned into messages
--   webhook_outbox:NAME    its messages, oldest first
--   webhook_state:NAME     since, bytes, full, dropped, delivered, last_delivered, and while the
--                          first message fails: failures, error, retry_at
local history = require("history")
local internal = require("internal")
local json = require("json")

local webhooks, register = {}, internal.register

local MOST_MESSAGES = 10000
local MOST_BYTES = 32 * 1024 * 1024
local STEPS_PER_READ = 200

local function key(keys, name)
  return string.sub(keys.meta, 1, -5) .. "webhook" .. name
end

local function now()
  local time = redis.call("TIME")
  return time[1] .. string.format(".%06d", tonumber(time[2]))
end

local function exists(keys, name)
  return redis.call("HEXISTS", key(keys, "s"), name) == 1
end

local function push(keys, name, message)
  redis.call("RPUSH", key(keys, "_outbox:" .. name), message)
  redis.call("HINCRBY", key(keys, "_state:" .. name), "bytes", #message)
end

-- A full outbox ends with `notice`, so its receiver learns that messages are missing.
local function add(keys, name, message, notice)
  local state = key(keys, "_state:" .. name)
  if redis.call("LLEN", key(keys, "_outbox:" .. name)) < MOST_MESSAGES
    and tonumber(redis.call("HGET", state, "bytes") or 0) < MOST_BYTES then
    redis.call("HDEL", state, "full")
    return push(keys, name, message)
  end
  redis.call("HINCRBY", state, "dropped", 1)
  if redis.call("HSETNX", state, "full", 1) == 1 then
    push(keys, name, notice)
  end
end

-- `event` is JSON. `revision` is the one that is made together with the step, if any.
function webhooks.note_step(keys, change_id, event, revision)
  if redis.call("EXISTS", key(keys, "s")) == 1 then
    local after = json.integer(revision or tonumber(redis.call("GET", keys.revision) or 0))
    redis.call("RPUSH", key(keys, "_steps"),
      '{"change_id":' .. json.quote(change_id) .. ',"after":' .. after .. "," .. event:sub(2))
  end
end

-- The time, then for each webhook its name, settings, state and number of messages.
register("kvclass_webhooks", { "no-writes" }, function(keys)
  local head, found = history.head(keys), {}
  local flat = redis.call("HGETALL", key(keys, "s"))
  for i = 1, #flat, 2 do
    found[#found + 1] = { flat[i], flat[i + 1],
      redis.call("HGETALL", key(keys, "_state:" .. flat[i])),
      redis.call("LLEN", key(keys, "_outbox:" .. flat[i])) }
  end
  return { now(), found, head.store, head.position, redis.call("GET", key(keys, "_cursor")),
    redis.call("LRANGE", key(keys, "_steps"), 0, STEPS_PER_READ - 1) }
end)

-- NAME, SETTINGS. A message that has failed is tried again at once.
register("kvclass_webhook_put", { "allow-oom" }, function(keys, arguments)
  local head, state = history.head(keys), key(keys, "_state:" .. arguments[1])
  redis.call("SET", key(keys, "_cursor"), head.store .. " " .. head.position, "NX")
  redis.call("HSETNX", state, "since", json.integer(head.revision))
  redis.call("HDEL", state, "retry_at")
  return redis.call("HSET", key(keys, "s"), arguments[1], arguments[2])
end)

-- NAME
register("kvclass_webhook_delete", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  local name = arguments[1]
  local removed = redis.call("HDEL", key(keys, "s"), name)
  redis.call("UNLINK", key(keys, "_state:" .. name), key(keys, "_outbox:" .. name))
  if redis.call("EXISTS", key(keys, "s")) == 0 then
    redis.call("UNLINK", key(keys, "_cursor"), key(keys, "_steps"))
  end
  return removed
end)

-- NAME, MESSAGE, NOTICE
register("kvclass_webhook_test", {}, function(keys, arguments)
  history.head(keys)
  if exists(keys, arguments[1]) then
    add(keys, unpack(arguments))
    redis.call("HDEL", key(keys, "_state:" .. arguments[1]), "retry_at")
  end
  return 1
end)

-- FROM, TO, FIRST STEP, STEPS TAKEN, IS GAP, NOTICE, then each NAME with a MESSAGE.
-- The cursor moves only together with its messages. Gives 0 if another gateway was first.
register("kvclass_webhook_advance", {}, function(keys, arguments)
  local cursor, steps, taken = key(keys, "_cursor"), key(keys, "_steps"), tonumber(arguments[4])
  if (redis.call("GET", cursor) or "") ~= arguments[1]
    or history.head(keys).store ~= string.match(arguments[2], "^%S+")
    or (taken > 0 and redis.call("LINDEX", steps, 0) ~= arguments[3]) then
    return 0
  end
  redis.call("SET", cursor, arguments[2])
  redis.call("LTRIM", steps, taken, -1)
  for i = 7, #arguments, 2 do
    if exists(keys, arguments[i]) then
      add(keys, arguments[i], arguments[i + 1], arguments[6])
      if arguments[5] == "1" then -- The numbers of revisions may have gone back.
        redis.call("HSET", key(keys, "_state:" .. arguments[i]), "since", -1)
      end
    end
  end
  return 1
end)

-- NAME. The time, its settings, its state and its first message.
register("kvclass_webhook_next", { "no-writes" }, function(keys, arguments)
  history.head(keys)
  local name = arguments[1]
  return { now(), redis.call("HGET", key(keys, "s"), name),
    redis.call("HGETALL", key(keys, "_state:" .. name)),
    redis.call("LINDEX", key(keys, "_outbox:" .. name), 0) }
end)

-- NAME, MESSAGE, and after a failure: ERROR, SECONDS TO WAIT
register("kvclass_webhook_sent", { "allow-oom" }, function(keys, arguments)
  local outbox, state = key(keys, "_outbox:" .. arguments[1]), key(keys, "_state:" .. arguments[1])
  if redis.call("LINDEX", outbox, 0) ~= arguments[2] then
    return 0
  elseif arguments[3] then
    redis.call("HINCRBY", state, "failures", 1)
    redis.call("HSET", state, "error", arguments[3],
      "retry_at", string.format("%.3f", now() + arguments[4]))
    return 1
  end
  redis.call("LPOP", outbox)
  redis.call("HINCRBY", state, "bytes", -#arguments[2])
  redis.call("HINCRBY", state, "delivered", 1)
  redis.call("HSET", state, "last_delivered", now())
  redis.call("HDEL", state, "failures", "error", "retry_at")
  return 1
end)

-- NAME or "" for the making of messages, OWNER, MILLISECONDS
register("kvclass_webhook_lease", { "allow-oom" }, function(keys, arguments)
  return internal.lease(key(keys, "_lease:" .. arguments[1]), arguments[2], arguments[3])
end)

return webhooks
