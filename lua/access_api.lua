-- The gateways' functions for tokens, the freeze and the audit trail.
local access = require("access")
local audit = require("audit")
local history = require("history")
local internal = require("internal")

-- NAME, HOST...
internal.register("kvclass_token_activate", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  access.activate(keys, arguments[1], { unpack(arguments, 2) })
  return 1
end)

-- NAME, FIELD, VALUE... Stores a token and gives 1, unless the store has ever had one. In one
-- step, since several gateways may start at once.
internal.register("kvclass_token_first", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  if redis.call("EXISTS", keys.token_versions) == 1 then
    return 0
  end
  redis.call("HSET", keys.token .. arguments[1], "pk", unpack(arguments))
  access.activate(keys, arguments[1], {})
  return 1
end)

-- NAME, DIGEST, FIELD, VALUE... Changes a token and gives 1, unless its digest is another by now.
internal.register("kvclass_token_rotate", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  if redis.call("HGET", keys.token .. arguments[1], "digest") ~= arguments[2] then
    return 0
  end
  redis.call("HSET", keys.token .. arguments[1], unpack(arguments, 3))
  access.activate(keys, arguments[1], {})
  return 1
end)

-- NAME, TIME... Notes when tokens were used.
internal.register("kvclass_token_used", {}, function(keys, arguments)
  for i = 1, #arguments, 2 do
    local name, time = arguments[i], arguments[i + 1]
    local is_later = tonumber(time) > tonumber(redis.call("HGET", keys.token_used, name) or 0)
    if is_later and redis.call("EXISTS", keys.token .. name) == 1 then
      redis.call("HSET", keys.token_used, name, time)
    end
  end
  return 1
end)

-- NAME. Gives 1 if there was such a token.
internal.register("kvclass_token_revoke", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  return access.revoke(keys, arguments[1]) and 1 or 0
end)

-- NAME... Gives the freeze or nil, then each token's fields and values.
internal.register("kvclass_access", { "no-writes" }, function(keys, names)
  local tokens = {}
  for i, name in ipairs(names) do
    tokens[i] = redis.call("HGETALL", keys.token .. name)
  end
  return { redis.call("GET", keys.freeze), tokens }
end)

-- The freeze as JSON, or nothing to lift it. Gives 1 if that changed anything.
internal.register("kvclass_freeze", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  if access.is_frozen(keys) == (arguments[1] ~= nil) then
    return 0
  elseif arguments[1] then
    redis.call("SET", keys.freeze, arguments[1])
  else
    redis.call("DEL", keys.freeze)
  end
  access.announce(keys)
  return 1
end)

-- ACTION, EVENT
internal.register("kvclass_audit", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  audit.record(keys, arguments[1], arguments[2])
  return 1
end)
