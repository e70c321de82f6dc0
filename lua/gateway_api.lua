-- The functions for gateways, which send documents that are already checked and cut up.
local access = require("access")
local bulk = require("bulk")
local declarations = require("declarations")
local facts = require("facts")
local history = require("history")
local internal = require("internal")
local json = require("json")
local lists = require("lists")
local repair = require("repair")
local resolve = require("resolve")
local rules = require("rules")
local staged_draft = require("staged_draft")
local write = require("write")

local DUMP_CHUNK = 1000
local MOST_FACT_BYTES = 65536
local MOST_GARBAGE_KIB = 16384

local register = internal.register

-- STORE_ID. Makes the store if there is none.
register("kvclass_initialise", { "allow-oom" }, function(keys, arguments)
  history.initialise(keys, arguments[1])
  return history.head(keys).position
end)

-- REVISIONS, BYTES: how much history to keep.
register("kvclass_limit_history", { "allow-oom" }, function(keys, arguments)
  history.head(keys)
  return redis.call("HSET", keys.meta, "history_revisions", arguments[1],
    "history_bytes", arguments[2])
end)

local function run_write(keys, arguments, plan_only)
  local request, note, guard = cjson.decode(arguments[2]), cjson.decode(arguments[3]),
    cjson.decode(arguments[4])
  request.packed = arguments[5]
  local reply = write.run(keys, arguments[1], request, note, guard, plan_only)
  if arguments[1] == "batch" and not plan_only then -- Saves the gateway asking for the rules' work.
    reply.is_settled = tostring(rules.are_settled(keys))
  end
  return json.sorted_hash(reply)
end

local function writer(plan_only)
  return function(keys, arguments)
    local reply = run_write(keys, arguments, plan_only)
    -- Redis collects only as later calls come, and would hold a large write's garbage until then.
    if collectgarbage("count") > MOST_GARBAGE_KIB then
      resolve.end_kept_session() -- Or a large one would bring every write here.
      collectgarbage("collect")
    end
    return reply
  end
end

-- OPERATION, then REQUEST, NOTE and GUARD as JSON; see lua/write.lua. Removals have a function of
-- their own, so that a Redis at its memory limit still takes them.
register("kvclass_write", {}, writer(false))
register("kvclass_write_removal", { "allow-oom" }, writer(false))
register("kvclass_plan", { "no-writes" }, writer(true))

local function entries(keys, ids, session_for, needs_gateway)
  local head = history.head(keys)
  local reply = { head.store, head.position, head.marks, {} }
  if #ids > 0 then
    local session, is_left_out = session_for(keys, ids, head), needs_gateway and needs_gateway(keys)
    reply[4] = redis.call("SMEMBERS", keys.tags)
    for i, id in ipairs(ids) do
      reply[4 + i] = resolve.entry(session, id, json.quote_list, is_left_out)
    end
  end
  return reply
end

-- NODE... Gives the store's id, its position, the versions of access and code, the plain tags,
-- then each node's entry or nil.
register("kvclass_entries", { "no-writes" }, function(keys, ids)
  return entries(keys, ids, resolve.session)
end)

-- COUNT, that many NODEs, then HOST... Gives the same, with nil where the gateway must work the
-- entry out. Then each host's facts, or nil if they are so large that they would hold lookups up.
register("kvclass_lookup", { "no-writes" }, function(keys, arguments)
  local last = 1 + (tonumber(arguments[1]) or 0)
  local ids = { unpack(arguments, 2, last) }
  local reply = entries(keys, ids, resolve.kept_session, rules.needs_gateway)
  for i = last + 1, #arguments do
    local id = arguments[i]
    reply[#reply + 1] = facts.are_within(keys, id, MOST_FACT_BYTES) and facts.read(keys, id)
  end
  return reply
end)

-- HOST
register("kvclass_facts", { "no-writes" }, function(keys, arguments)
  return facts.read(keys, arguments[1])
end)

-- The two revisions and the hosts of lua/rules.lua, the newest version of any facts, and the store.
register("kvclass_rule_work", { "no-writes" }, function(keys)
  local store = redis.call("HGET", keys.meta, "store") or ""
  if access.is_frozen(keys) then
    return { -1, -1, {}, 0, store }
  end
  return {
    rules.changed_at(keys), rules.applied_at(keys),
    redis.call("SMEMBERS", keys.unsettled), facts.newest_version(keys), store,
  }
end)

-- OWNER, MILLISECONDS
register("kvclass_rule_lease", { "allow-oom" }, function(keys, arguments)
  return internal.lease(keys.rule_lease, arguments[1], arguments[2])
end)

-- CLASS... Every listed class and these, and the number of hosts in each.
register("kvclass_member_counts", { "no-writes" }, function(keys, unlisted)
  local classes, counts = lists.extend(redis.call("HKEYS", keys.class_settings), unlisted), {}
  for i, class in ipairs(classes) do
    counts[i] = redis.call("SCARD", keys.members .. class)
  end
  return { classes, counts }
end)

-- The store's id, its position, and as JSON all settings and all staged changes.
register("kvclass_dump_head", { "no-writes" }, function(keys)
  local head, d, staged = history.head(keys), { keys = keys }, {}
  staged_draft.load(d)
  for _, change in ipairs(d.staged) do
    staged[change.id] = staged_draft.encode_whole(d, change)
  end
  return {
    head.store, head.position,
    json.sorted_hash(bulk.hash(keys.class_settings)),
    json.sorted_hash(bulk.hash(keys.attribute_settings)), json.sorted_hash(staged),
  }
end)

-- CURSOR. Gives the next cursor, as HSCAN does, then some nodes' ids and their documents.
register("kvclass_dump", { "no-writes" }, function(keys, arguments)
  local scan = redis.call("HSCAN", keys.nodes, arguments[1], "COUNT", DUMP_CHUNK)
  local found, ids, documents = scan[2], {}, {}
  for i = 1, #found, 2 do
    ids[#ids + 1] = found[i]
  end
  for i, version in ipairs(bulk.read("HMGET", keys.versions, ids)) do
    local node = declarations.load(keys, ids[i], found[2 * i])
    documents[i] = declarations.encode(node, { version and '"version":"' .. version .. '"' or nil })
  end
  return { scan[1], ids, documents }
end)

-- For `kvclass check`; see lua/repair.lua.
register("kvclass_inspect_revision", { "no-writes" }, repair.revision_agrees)
register("kvclass_inspect_keys", { "no-writes" }, function(keys, arguments)
  return repair.scan_keys(keys, arguments[1])
end)
register("kvclass_inspect_nodes", { "no-writes" }, function(keys, arguments)
  return repair.scan_nodes(keys, arguments[1])
end)
register("kvclass_repair", {}, repair.mend)
