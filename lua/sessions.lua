-- Sessions, and the people who have signed in. Gateways keep both in memory, and read them again
-- when the part of meta.access after its "/" changes.
local history = require("history")
local internal = require("internal")
local refusal = require("refusal")

local MOST_OF_ONE_NAME, MOST = 20, 10000

local function announce(keys)
  local now, mark = redis.call("TIME"), redis.call("HGET", keys.meta, "access") or ""
  redis.call("HSET", keys.meta, "access", string.match(mark, "[^/]*") .. "/" .. now[1] .. now[2])
end

-- A damaged record reads as an empty one.
local function decoded(text)
  local is_json, record = pcall(cjson.decode, text)
  return is_json and type(record) == "table" and record or {}
end

-- Ends the sessions that have expired, and the oldest of those beyond the limits.
local function keep_newest(keys, name, most_of_name)
  local flat, now, all = redis.call("HGETALL", keys.sessions), tonumber(redis.call("TIME")[1]), {}
  for i = 1, #flat, 2 do
    local session = decoded(flat[i + 1])
    local expires = tonumber(session.expires) or 0
    all[#all + 1] = { digest = flat[i], name = session.name, expires = expires }
  end
  table.sort(all, function(a, b) return a.expires > b.expires end)
  local own = 0
  for place, session in ipairs(all) do
    own = own + (session.name == name and 1 or 0)
    if session.expires < now or place >= MOST or (session.name == name and own > most_of_name) then
      redis.call("HDEL", keys.sessions, session.digest)
    end
  end
end

-- DIGEST, SESSION
internal.register("kvclass_session_start", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  if redis.call("HEXISTS", keys.sessions, arguments[1]) == 1 then
    refusal.raise("conflict", "this sign-in has been confirmed already")
  end
  keep_newest(keys, cjson.decode(arguments[2]).name, MOST_OF_ONE_NAME - 1)
  redis.call("HSET", keys.sessions, arguments[1], arguments[2])
  announce(keys)
  return 1
end)

-- DIGEST
internal.register("kvclass_session_end", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  redis.call("HDEL", keys.sessions, arguments[1])
  announce(keys)
  return 1
end)

-- NAME, PERSON. One who has no scope has no session either.
internal.register("kvclass_person", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  local name, person = arguments[1], cjson.decode(arguments[2])
  local owner = decoded(redis.call("HGET", keys.people, name) or "{}").subject
  if owner and owner ~= person.subject then
    refusal.raise("conflict", "someone else has just taken this name; sign in again")
  end
  redis.call("HSET", keys.people, name, arguments[2])
  if #person.scope == 0 then
    keep_newest(keys, name, 0)
  end
  announce(keys)
  return 1
end)

internal.register("kvclass_sessions", { "no-writes" }, function(keys)
  return { redis.call("HGETALL", keys.sessions), redis.call("HGETALL", keys.people) }
end)
