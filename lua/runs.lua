-- Each host's last runs and lookups, and when it was first stored. None of this makes a revision.
-- Each run gets the next number in one sorted set, which gateways follow.
local bulk = require("bulk")
local history = require("history")
local internal = require("internal")
local limits = require("limits")

local runs = {}

local UNKNOWN = "-" -- In place of a digest.
local NO_NODE = "?"
local BY_HOST = { "applied", "looked_up", "puppet_lookups", "created" }

local function note_change(keys, id)
  local newest = redis.call("ZREVRANGE", keys.run_versions, 0, 0, "WITHSCORES")[2] or 0
  redis.call("ZADD", keys.run_versions, tonumber(newest) + 1, id)
end

local function rename(keys, from, to)
  for _, name in ipairs(BY_HOST) do
    local value = redis.call("HGET", keys[name], from)
    if value then
      redis.call("HSET", keys[name], to, value)
    end
  end
  if redis.call("EXISTS", keys.runs .. from) == 1 then
    redis.call("RENAME", keys.runs .. from, keys.runs .. to)
    note_change(keys, from)
    note_change(keys, to)
  end
end

local function forget(keys, ids)
  for _, name in ipairs(BY_HOST) do
    bulk.write("HDEL", keys[name], ids)
  end
  for i, version in ipairs(bulk.read("ZMSCORE", keys.run_versions, ids)) do
    if version and redis.call("DEL", keys.runs .. ids[i]) == 1 then
      note_change(keys, ids[i])
    end
  end
end

-- Not its last lookup, by which the next search for idle hosts would retire it again.
local KEPT_IN_RETIREMENT = { "applied", "created" }

local function move_runs(keys, id, from, to)
  if redis.call("EXISTS", from) == 1 then
    redis.call("RENAME", from, to)
    note_change(keys, id)
  end
end

local function put_by(keys, id)
  for _, name in ipairs(KEPT_IN_RETIREMENT) do
    local value = redis.call("HGET", keys[name], id)
    if value then
      redis.call("HSET", keys.former .. name, id, value)
    end
  end
  move_runs(keys, id, keys.runs .. id, keys.former .. "runs:" .. id)
end

local function bring_back(keys, id)
  for _, name in ipairs(KEPT_IN_RETIREMENT) do
    local value = redis.call("HGET", keys.former .. name, id)
    if value then
      redis.call("HSET", keys[name], id, value)
      redis.call("HDEL", keys.former .. name, id)
    end
  end
  move_runs(keys, id, keys.former .. "runs:" .. id, keys.runs .. id)
end

-- Follows a committed draft's new nodes, renames, retirements and deletions.
function runs.follow(d)
  local created, deleted, now = {}, {}, nil
  for _, edit in ipairs(d.edits) do
    if not edit.after then
      for _, id in ipairs(edit.ids) do
        deleted[#deleted + 1] = id
      end
    elseif not edit.before then
      now = now or redis.call("TIME")[1]
      for _, id in ipairs(edit.ids) do
        created[#created + 1] = id
        created[#created + 1] = now
      end
    end
  end
  bulk.write("HSET", d.keys.created, created)
  for _, renamed in ipairs(d.renames) do
    rename(d.keys, renamed.from, renamed.to)
  end
  for id in pairs(d.retired) do
    (d.edited[id] and bring_back or put_by)(d.keys, id)
  end
  forget(d.keys, deleted)
end

-- Gives the digest that counts.
local function add_run(keys, id, run, revision, digest)
  if redis.call("HEXISTS", keys.nodes, id) == 0 then
    return NO_NODE
  end
  if redis.call("LPUSH", keys.runs .. id, run) > limits.KEPT_RUNS then
    redis.call("LTRIM", keys.runs .. id, 0, limits.KEPT_RUNS - 1)
  end
  if revision then
    -- What the host was told is surer than what history implies.
    local lookup = redis.call("HGET", keys.looked_up, id) or ""
    local told_at, told = string.match(lookup, " (%d+) (%x+)$")
    digest = told_at == revision and told or digest
    redis.call("HSET", keys.applied, id, revision .. " " .. digest)
  end
  note_change(keys, id)
  return digest or UNKNOWN
end

-- For each run HOST, RUN as a JSON list that lacks its time and opening bracket, and
-- "REVISION DIGEST", which is empty unless it is good. Gives the time, and a word for each run.
internal.register("kvclass_add_runs", {}, function(keys, arguments)
  history.head(keys)
  local now, words = redis.call("TIME"), {}
  local time = now[1] .. string.format(".%03d", math.floor(tonumber(now[2]) / 1000))
  for i = 1, #arguments, 3 do
    local run = "[" .. time .. "," .. arguments[i + 1]
    words[#words + 1] = add_run(keys, arguments[i], run, arguments[i + 2]:match("(%d+) (.+)"))
  end
  return { time, table.concat(words, " ") }
end)

-- VERSION, HOSTS, DEPTH. For the next hosts whose runs changed after that version: the last
-- version, then one line each of the name, what it applied, and its newest runs, between tabs.
internal.register("kvclass_runs_since", { "no-writes" }, function(keys, arguments)
  local found = redis.call("ZRANGEBYSCORE", keys.run_versions, "(" .. arguments[1], "+inf",
    "WITHSCORES", "LIMIT", 0, arguments[2])
  local lines = {}
  for i = 1, #found, 2 do
    local id = found[i]
    lines[#lines + 1] = id .. "\t" .. (redis.call("HGET", keys.applied, id) or "") .. "\t["
      .. table.concat(redis.call("LRANGE", keys.runs .. id, 0, arguments[3] - 1), ",") .. "]"
  end
  return { found[#found] or arguments[1], table.concat(lines, "\n") }
end)

-- Puppet's last two different answers, newest first, each from when it was first given.
local function note_puppet(keys, id, lookup)
  local last = string.match(redis.call("HGET", keys.puppet_lookups, id) or "", "^[^,]+")
  if not last then
    redis.call("HSET", keys.puppet_lookups, id, lookup)
  elseif tonumber(string.match(last, "^%S+")) <= tonumber(string.match(lookup, "^%S+"))
    and string.match(last, " .*") ~= string.match(lookup, " .*") then
    redis.call("HSET", keys.puppet_lookups, id, lookup .. "," .. last)
  end
end

-- STORE_ID, then for each lookup HOST, "TIME REVISION DIGEST", and 1 if it was Puppet's.
internal.register("kvclass_note_lookups", {}, function(keys, arguments)
  if history.head(keys).store ~= arguments[1] then
    return 0
  end
  for i = 2, #arguments, 3 do
    local id, lookup = arguments[i], arguments[i + 1]
    if redis.call("HEXISTS", keys.nodes, id) == 1 then
      redis.call("HSET", keys.looked_up, id, lookup)
      if arguments[i + 2] == "1" then
        note_puppet(keys, id, lookup)
      end
    end
  end
  return 1
end)

return runs
