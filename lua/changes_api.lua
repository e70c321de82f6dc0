-- The gateways' functions for stored changes and the policy.
local access = require("access")
local bulk = require("bulk")
local change_records = require("change_records")
local change_steps = require("change_steps")
local history = require("history")
local internal = require("internal")
local lists = require("lists")
local temporary = require("temporary")

local register = internal.register

local function move(keys, arguments)
  history.head(keys)
  local note = { move = cjson.decode(arguments[1]) }
  change_steps.check(keys, note)
  return change_steps.store(keys, nil, note)
end

-- MOVE, as JSON, with no write. Gives the new state. A Redis at its memory limit takes no new one.
register("kvclass_change_new", {}, move)
register("kvclass_change_move", { "allow-oom" }, move)

-- FIELD, ID... For each id nil, or its state, version, begun, due time, record, events, that
-- further field, and if the field is `body` the subjects and texts of what it is to put back.
register("kvclass_changes", { "no-writes" }, function(keys, arguments)
  history.head(keys)
  local found, field = {}, arguments[1]
  for i = 2, #arguments do
    local id = arguments[i]
    local read = redis.call("HMGET", keys.change .. id, "state", "version", "begun", "record",
      "events", field)
    local subjects = field == "body" and redis.call("SMEMBERS", keys.temporary_of .. id) or {}
    found[i - 1] = read[1] and {
      read, redis.call("ZSCORE", keys.change_due, id), subjects,
      bulk.read("HMGET", keys.temporary, subjects),
    }
  end
  return { #found, found }
end)

-- COUNT, STATE... Gives the time, then each state's size and its newest ids with their times.
register("kvclass_change_list", { "no-writes" }, function(keys, arguments)
  history.head(keys)
  local found = {}
  for i = 2, #arguments do
    local key = keys.change_states .. arguments[i]
    found[i - 1] = { redis.call("ZCARD", key),
      redis.call("ZREVRANGEBYSCORE", key, "+inf", "-inf", "WITHSCORES", "LIMIT", 0, arguments[1]) }
  end
  return { change_records.now(), found }
end)

-- COUNT. Gives the time, when the first change is due, and the ids of those that are due, oldest
-- first. Rollouts may have to roll back, so they pass a freeze and any backlog.
register("kvclass_changes_due", { "no-writes" }, function(keys, arguments)
  local now = change_records.now()
  local first = redis.call("ZRANGE", keys.change_due, 0, 0, "WITHSCORES")
  local due, is_frozen = {}, access.is_frozen(keys)
  for _, id in ipairs(redis.call("ZRANGE", keys.change_states .. "rolling", 0, -1)) do
    local time = redis.call("ZSCORE", keys.change_due, id)
    due[#due + 1] = time and tonumber(time) <= tonumber(now) and id or nil
  end
  local listed = lists.as_set(due)
  for _, id in ipairs(is_frozen and {}
    or redis.call("ZRANGEBYSCORE", keys.change_due, "-inf", now, "LIMIT", 0, arguments[1])) do
    due[#due + 1] = not listed[id] and id or nil
  end
  return { now, not is_frozen and first[2] or false, due }
end)

-- OWNER, MILLISECONDS
register("kvclass_change_lease", { "allow-oom" }, function(keys, arguments)
  return internal.lease(keys.change_lease, arguments[1], arguments[2])
end)

-- The store's id, its position, and the whole of `temporary`.
register("kvclass_temporary", { "no-writes" }, function(keys)
  local head = history.head(keys)
  return { head.store, head.position, redis.call("HGETALL", keys.temporary) }
end)

-- PARENT... Their links in `temporary_parents`. With no parent, all links.
register("kvclass_temporary_parents", { "no-writes" }, function(keys, parents)
  local links = parents[1] and {} or redis.call("ZRANGE", keys.temporary_parents, 0, -1)
  for _, parent in ipairs(parents) do
    lists.extend(links, temporary.links_from(keys, parent))
  end
  return { #links, links }
end)

-- STATE... For a backup: the store's id, its position, and each key of stored changes with its
-- type and content. Finished records do not change, so they come with no content.
register("kvclass_changes_dump", { "no-writes" }, function(keys, states)
  local head, found = history.head(keys), {}
  local function add(key, kind, command, ...)
    lists.extend(found, { key, kind, command and redis.call(command, key, ...) or false })
  end
  add(keys.temporary, "hash", "HGETALL")
  add(keys.temporary_parents, "zset", "ZRANGE", 0, -1, "WITHSCORES")
  add(keys.change_due, "zset", "ZRANGE", 0, -1, "WITHSCORES")
  for _, state in ipairs(states) do
    add(keys.change_states .. state, "zset", "ZRANGE", 0, -1, "WITHSCORES")
    local listed, is_open = found[#found], change_records.UNFINISHED[state]
    for i = 1, #listed, 2 do
      add(keys.change .. listed[i], "hash", is_open and "HGETALL")
      if is_open then
        add(keys.temporary_of .. listed[i], "set", "SMEMBERS")
      end
    end
  end
  return { head.store, head.position, found }
end)

-- The policy as JSON, or nothing for none.
register("kvclass_policy", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  if arguments[1] then
    redis.call("SET", keys.policy, arguments[1])
  else
    redis.call("DEL", keys.policy)
  end
  access.announce(keys)
  return 1
end)
