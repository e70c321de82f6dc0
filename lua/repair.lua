-- For `kvclass check`: reads keys without trusting them, and makes the mends that a gateway
-- worked out. Keys are named without the store's prefix.
local history = require("history")
local json = require("json")
local refusal = require("refusal")

local repair = {}

local KEYS_PER_SCAN, NODES_PER_SCAN, MOST_MENDS = 1000, 250, 20000

local function type_of(key)
  return redis.call("TYPE", key).ok
end

local function prefix_of(keys)
  return string.sub(keys.meta, 1, -#"meta" - 1)
end

-- The reply, or the key's type when that is not `expected`.
local function read(command, key, expected)
  local reply = redis.pcall(command, key)
  if not reply.err then
    return reply
  end
  local found = type_of(key)
  return found == expected and redis.call(command, key) or found
end

-- Whether the public `revision` key agrees with the store's position, as 1 or 0.
function repair.revision_agrees(keys)
  local stored = type_of(keys.revision) == "string" and redis.call("GET", keys.revision)
  return stored == json.integer(history.head(keys).revision) and 1 or 0
end

-- The next cursor, some keys, and their types.
function repair.scan_keys(keys, cursor)
  local prefix = prefix_of(keys)
  local scan = redis.call("SCAN", cursor, "MATCH", prefix .. "*", "COUNT", KEYS_PER_SCAN)
  local names, types = {}, {}
  for i, key in ipairs(scan[2]) do
    names[i], types[i] = string.sub(key, #prefix + 1), type_of(key)
  end
  return { scan[1], names, types }
end

-- The next cursor, and for some nodes the id, the header and the three keys as they are.
function repair.scan_nodes(keys, cursor)
  local scan, nodes = redis.call("HSCAN", keys.nodes, cursor, "COUNT", NODES_PER_SCAN), {}
  for i = 1, #scan[2], 2 do
    local id = scan[2][i]
    nodes[#nodes + 1] = {
      id, scan[2][i + 1], read("SMEMBERS", keys.classes .. id, "set"),
      read("HGETALL", keys.attributes .. id, "hash"), read("HGETALL", keys.node .. id, "hash"),
    }
  end
  return { scan[1], nodes }
end

local function quote_value(key, field)
  local raw = type_of(key) == "hash" and redis.call("HGET", key, field)
  if raw and json.is_utf8(raw) and not refusal.catch(json.check, raw) then
    redis.call("HSET", key, field, json.quote(raw))
  end
end

-- None of these can fail on a key of another type, so a repair never stops halfway.
local function mender(expected, command, value_of)
  return function(key, item, tag)
    if type_of(key) ~= expected then
      redis.call("UNLINK", key)
    end
    if value_of then
      redis.call(command, key, item, value_of(tag))
    else
      redis.call(command, key, item)
    end
  end
end

local MENDS = {
  add = mender("set", "SADD"),
  remove = mender("set", "SREM"),
  forget = mender("hash", "HDEL"),
  stamp = mender("hash", "HSET", function(tag) return tag end),
  list = mender("hash", "HSETNX", function() return "{}" end),
  drop = function(key) redis.call("UNLINK", key) end,
  quote = quote_value,
  reload = function() end, -- The revision itself is the mend.
}

-- POSITION, NOTE as JSON, then ACTION, KEY, ITEM for each mend. Gives the new position.
function repair.mend(keys, arguments)
  local head, prefix = history.head(keys), prefix_of(keys)
  if arguments[1] ~= head.position then
    refusal.raise("outdated", "the store changed while the repair was being prepared; try again")
  elseif #arguments < 5 or #arguments % 3 ~= 2 or #arguments > 2 + 3 * MOST_MENDS then
    refusal.raise("malformed", "a repair takes 1 to " .. MOST_MENDS .. " mends")
  end
  for i = 3, #arguments, 3 do
    if not MENDS[arguments[i]] then
      refusal.raise("malformed", "there is no mend " .. json.quote(arguments[i]))
    end
  end
  local revision, tag = history.append(keys, head, cjson.decode(arguments[2]), '[{"reload":true}]')
  for i = 3, #arguments, 3 do
    MENDS[arguments[i]](prefix .. arguments[i + 1], arguments[i + 2], tag)
  end
  history.publish(keys, revision, tag, {})
  return json.integer(revision) .. "-" .. tag
end

return repair
