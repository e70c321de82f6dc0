-- The Puppet code of each environment, which only gateways read.
--
--   environments  each name, with its code, compressed
--   meta.code     a mark that changes with that
local bulk = require("bulk")
local history = require("history")
local internal = require("internal")
local lists = require("lists")

local function announce(keys)
  local now = redis.call("TIME")
  return redis.call("HSET", keys.meta, "code", now[1] .. "." .. now[2])
end

-- NAME, CODE
internal.register("kvclass_environment_put", {}, function(keys, arguments)
  history.head(keys)
  redis.call("HSET", keys.environments, arguments[1], arguments[2])
  return announce(keys)
end)

-- NAME
internal.register("kvclass_environment_delete", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  redis.call("HDEL", keys.environments, arguments[1])
  return announce(keys)
end)

-- DIGEST... Gives each name, the digest of its code, and the code unless the caller has it.
internal.register("kvclass_environments", { "no-writes" }, function(keys, digests)
  local known, found = lists.as_set(digests), {}
  for name, code in pairs(bulk.hash(keys.environments)) do
    local digest = redis.sha1hex(code)
    lists.extend(found, { name, digest, known[digest] and "" or code })
  end
  return found
end)
