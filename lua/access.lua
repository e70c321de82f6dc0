-- Tokens and the freeze. Gateways check tokens; Lua only tells them that something changed.
--
--   token_versions  each token's name, scored by the number of its last change. It never empties,
--                   so a store that has had a token stays closed.
--   meta.access     "NUMBER-TAG" of the last change to a token or to the freeze; sessions.lua
--                   adds "/TAG"
local audit = require("audit")
local json = require("json")
local refusal = require("refusal")

local access = {}

local function newest_version(keys)
  return tonumber(redis.call("ZREVRANGE", keys.token_versions, 0, 0, "WITHSCORES")[2] or 0)
end

function access.announce(keys)
  local now = redis.call("TIME")
  redis.call("HSET", keys.meta, "access",
    string.format("%d-%s%s", newest_version(keys), now[1], now[2]))
end

local function note_change(keys, name)
  redis.call("ZADD", keys.token_versions, newest_version(keys) + 1, name)
end

-- Puts a stored token into force. `hosts` are those whose deletion is to revoke it.
function access.activate(keys, name, hosts)
  for _, host in ipairs(hosts) do
    redis.call("SADD", keys.host_tokens .. host, name)
  end
  note_change(keys, name)
  access.announce(keys)
end

local function hosts_of(keys, name)
  local scopes, hosts = redis.call("HGET", keys.token .. name, "scope"), {}
  for _, scope in ipairs(scopes and cjson.decode(scopes) or {}) do
    hosts[#hosts + 1] = string.match(scope, "^host:(.*)")
  end
  return hosts
end

local function revoke(keys, name)
  for _, host in ipairs(hosts_of(keys, name)) do
    redis.call("SREM", keys.host_tokens .. host, name)
  end
  redis.call("HDEL", keys.token_used, name)
  if redis.call("DEL", keys.token .. name) == 1 then
    note_change(keys, name)
    return true
  end
end

function access.revoke(keys, name)
  local existed = revoke(keys, name)
  if existed then
    access.announce(keys)
  end
  return existed
end

-- Revokes the tokens of the hosts that a committed draft deleted.
function access.follow(d, note)
  local keys, changed = d.keys, false
  for _, id in ipairs(redis.call("EXISTS", keys.token_versions) == 1 and d.edited_ids or {}) do
    for _, name in ipairs(d.edited[id] and {} or redis.call("SMEMBERS", keys.host_tokens .. id)) do
      if revoke(keys, name) then
        changed = true
        audit.record(keys, "token.revoke", json.sorted_hash({
          action = '"token.revoke"',
          actor = json.quote(note.actor or ""),
          subject = json.quote(name),
          comment = json.quote(note.comment or ""),
          detail = json.sorted_hash({ with_host = json.quote(id) }),
        }))
      end
    end
  end
  if changed then
    access.announce(keys)
  end
end

function access.is_frozen(keys)
  return redis.call("EXISTS", keys.freeze) == 1
end

-- For a restore: the live store decides on the freeze, and on every token that it has
-- known. So no revoked token comes back, and a closed store stays closed.
function access.carry_over(live, staged)
  audit.carry_over(live, staged)
  for _, name in ipairs(redis.call("ZRANGE", live.token_versions, 0, -1)) do
    revoke(staged, name)
    local fields = redis.call("HGETALL", live.token .. name)
    if #fields > 0 then
      redis.call("HSET", staged.token .. name, unpack(fields))
    end
    for _, host in ipairs(hosts_of(staged, name)) do
      redis.call("SADD", staged.host_tokens .. host, name)
    end
    note_change(staged, name)
  end
  redis.call("DEL", staged.sessions) -- No session that has ended comes back.
  for _, key in ipairs({ "sessions", "people", "token_used" }) do
    local flat = redis.call("HGETALL", live[key])
    for i = 1, #flat, 2 do
      redis.call("HSET", staged[key], flat[i], flat[i + 1])
    end
  end
  local freeze = redis.call("GET", live.freeze)
  if freeze then
    redis.call("SET", staged.freeze, freeze)
  elseif redis.call("EXISTS", live.nodes) == 1 then -- An empty store takes the backup's.
    redis.call("DEL", staged.freeze)
  end
end

function access.refuse_if_frozen(keys)
  local freeze = redis.call("GET", keys.freeze)
  if freeze then
    local reason = cjson.decode(freeze).comment
    refusal.raise("frozen", "the store is frozen, and only an admin may write"
      .. (reason ~= "" and ": " .. reason or ""))
  end
end

return access
