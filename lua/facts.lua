-- What hosts say of themselves. Facts are no declarations: they make no revision and have no
-- history. Each change gets the next number in one sorted set, which gateways follow.
local bulk = require("bulk")

local facts = {}

-- A deleted host's facts wait this long for a revert, which needs them to match it again.
-- A retired host's wait for as long as it is retired.
local FORMER_SECONDS = 30 * 24 * 3600
local KINDS = { "facts", "trusted" }

function facts.newest_version(keys)
  return tonumber(redis.call("ZREVRANGE", keys.fact_versions, 0, 0, "WITHSCORES")[2] or 0)
end

-- The version of each host's facts: 0 if it never sent any.
function facts.versions(keys, ids)
  local versions = bulk.read("ZMSCORE", keys.fact_versions, ids)
  for i = 1, #ids do
    versions[i] = tonumber(versions[i] or 0)
  end
  return versions
end

-- The host's packed facts, its trusted facts, their version, and when it last sent them.
function facts.read(keys, id)
  local texts = redis.call("MGET", keys.facts .. id, keys.trusted .. id)
  local version = facts.versions(keys, { id })[1]
  return { texts[1], texts[2], version, redis.call("ZSCORE", keys.seen, id) }
end

-- Whether neither kind is over `bytes`, without reading them. A damaged key counts as over.
function facts.are_within(keys, id, bytes)
  return redis.pcall("GETRANGE", keys.facts .. id, bytes, bytes) == ""
    and redis.pcall("GETRANGE", keys.trusted .. id, bytes, bytes) == ""
end

local function note_change(keys, id)
  redis.call("ZADD", keys.fact_versions, facts.newest_version(keys) + 1, id)
end

local function set_if_new(key, value)
  return value and redis.call("GET", key) ~= value and redis.call("SET", key, value)
end

-- `trusted` is nil to leave the stored ones alone.
function facts.store(keys, id, packed, trusted)
  local changed = set_if_new(keys.facts .. id, packed)
  if set_if_new(keys.trusted .. id, trusted) or changed then
    note_change(keys, id)
  end
  local now = redis.call("TIME")
  redis.call("ZADD", keys.seen, now[1] .. string.format(".%06d", tonumber(now[2])), id)
end

local function move(from, to)
  return redis.call("EXISTS", from) == 1 and redis.call("RENAME", from, to)
end

local function rename(keys, from, to)
  local seen = redis.call("ZSCORE", keys.seen, from)
  if seen then
    redis.call("ZADD", keys.seen, seen, to)
  end
  for _, kind in ipairs(KINDS) do
    if move(keys[kind] .. from, keys[kind] .. to) then
      note_change(keys, from)
      note_change(keys, to)
    end
  end
end

local function former(keys, kind, id)
  return keys.former .. kind .. ":" .. id
end

local function put_by(keys, id, is_retired)
  local seen = redis.call("ZSCORE", keys.seen, id)
  redis.call("ZREM", keys.seen, id)
  if redis.call("EXISTS", keys.facts .. id) == 0 then
    return
  end
  for _, kind in ipairs(KINDS) do
    redis.call("DEL", former(keys, kind, id)) -- An earlier host of this name may have left it.
    move(keys[kind] .. id, former(keys, kind, id))
  end
  redis.call("SET", former(keys, "seen", id), seen or 0)
  for _, kind in ipairs(is_retired and {} or { "seen", unpack(KINDS) }) do
    redis.call("EXPIRE", former(keys, kind, id), FORMER_SECONDS)
  end
  note_change(keys, id)
end

local function revive(keys, id)
  if redis.call("EXISTS", former(keys, "facts", id)) == 0 then
    return
  end
  for _, kind in ipairs(KINDS) do
    if redis.call("EXISTS", keys[kind] .. id) == 0 then -- What it has sent since is newer.
      move(former(keys, kind, id), keys[kind] .. id)
      redis.call("PERSIST", keys[kind] .. id)
    end
    redis.call("DEL", former(keys, kind, id))
  end
  redis.call("ZADD", keys.seen, "NX", redis.call("GETDEL", former(keys, "seen", id)) or 0, id)
  note_change(keys, id)
end

-- Lets facts follow a committed draft's renames, deletions and undone deletions.
function facts.follow(d)
  if redis.call("EXISTS", d.keys.fact_versions) == 0 then
    return
  end
  for _, renamed in ipairs(d.renames) do
    rename(d.keys, renamed.from, renamed.to)
  end
  for _, edit in ipairs(d.edits) do
    for _, id in ipairs(edit.after and {} or edit.ids) do
      put_by(d.keys, id, d.retired[id])
    end
  end
  for _, id in ipairs(d.revive or {}) do
    revive(d.keys, id)
  end
end

return facts
