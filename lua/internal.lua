-- Registers a function for gateways. These are not a public interface.
-- A refusal is a list of one JSON text: {"refused", "detail"}.
local json = require("json")
local key_names = require("keys")
local refusal = require("refusal")

local internal = {}

-- The last caller's keys, since spelling them all takes as long as a small call.
local last = {}

local function keys_for(prefix, format_key)
  if last.prefix ~= prefix or last.format_key ~= format_key then
    last = { prefix = prefix, format_key = format_key, keys = key_names.under(prefix) }
    -- The store format that the gateway knows. Those of format 1 did not name theirs.
    last.keys.caller_format = string.match(format_key or "1", "%d+$")
  end
  return last.keys
end

function internal.register(name, flags, action)
  redis.register_function({
    function_name = name,
    flags = flags,
    callback = function(prefixes, arguments)
      local keys = keys_for(prefixes[1], prefixes[2])
      local result, refused = refusal.catch(action, keys, arguments)
      if not refused then
        return result
      end
      local problem = refused.extra or {}
      problem.refused, problem.detail = json.quote(refused.refused), json.quote(refused.detail)
      return { json.sorted_hash(problem) }
    end,
  })
end

-- Takes or renews a lease, or with "0" milliseconds gives it up. Gives 1 unless another has it.
function internal.lease(key, owner, milliseconds)
  if (redis.call("GET", key) or owner) ~= owner then
    return 0
  elseif milliseconds == "0" then
    redis.call("DEL", key)
  else
    redis.call("SET", key, owner, "PX", milliseconds)
  end
  return 1
end

return internal
