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
