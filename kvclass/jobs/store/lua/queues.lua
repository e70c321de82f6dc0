-- Pushing, pausing and deleting queues.
local base = require("base")
local files = require("files")
local lineage = require("lineage")
local lines = require("lines")

local key = base.key
local queues = {}

local REMOVED_PER_CALL = 250

local function save(queue)
  base.write("queues", queue.name, queue)
end

local function cursor_of(name)
  return redis.call("HGET", base.CURSORS, base.cursor_field(name))
end

-- Revisions that are still to be dispatched go by the settings of their time.
local function former_settings(old)
  local cursor, kept = cursor_of(old.name), {}
  if not cursor or cursor == base.position then
    return nil
  end
  for _, former in ipairs(old.former or {}) do
    if former.last >= lineage.revision_of(cursor) then
      kept[#kept + 1] = former
    end
  end
  kept[#kept + 1] = { last = lineage.revision_of(base.position), settings = old.settings }
  return kept
end

-- Gives whether it is new, and the files that it lacks.
function queues.put(text, file_names)
  local queue, missing = cjson.decode(text), files.missing(file_names)
  if #missing > 0 then
    return { 0, missing }
  end
  local old = base.read("queues", queue.name)
  if old then
    queue.paused, queue.recent, queue.former = old.paused, old.recent, former_settings(old)
    -- A worker that has just claimed a job has yet to fetch these files.
    local replaced = old.manifest == queue.manifest and old.replaced or old.manifest
    queue.replaced = old.remote and replaced or nil
  else
    lines.drop_indexes(queue.name)
    lines.open(queue.name)
    redis.call("HSET", base.CURSORS, base.cursor_field(queue.name), base.position)
  end
  save(queue)
  files.use(queue.name, file_names)
  return { old and 0 or 1, missing }
end

function queues.hold(queue, reason)
  queue.paused = { reason = reason, since = base.now }
  save(queue)
end

-- The first reason stays: it may be one that must not be missed.
queues.pause = base.on_queue(function(queue, reason)
  if not queue.paused then
    queues.hold(queue, reason)
  end
  return 1
end)

local function remove_some(queue, status)
  local ids = redis.call("ZREVRANGE", key("status", queue.name, status), 0, REMOVED_PER_CALL - 1)
  for _, id in ipairs(ids) do
    local job = base.read("records", id)
    -- A change whose jobs are dropped has had none, so the limit holds for those that undo it.
    redis.call("ZREMRANGEBYSCORE", key("changes", queue.name), job.revision, job.revision)
    lines.remove(job)
  end
  return #ids
end

-- Gives whether it is done, and how many jobs this call released or dropped.
queues.confirm = base.on_queue(function(queue, discard)
  if not queue.paused then
    return { 1, 0 }
  end
  local count = redis.call("ZCARD", key("status", queue.name, "WAITING"))
  if discard == "1" then
    count = remove_some(queue, "WAITING")
    if count == REMOVED_PER_CALL then
      return { 0, count }
    end
    -- Also the rest of a revision whose jobs are still being made.
    local begun = string.match(cursor_of(queue.name) or "", "^(%S+) ")
    if begun then
      redis.call("HSET", base.CURSORS, base.cursor_field(queue.name), begun)
    end
  end
  queue.paused, queue.recent = nil, nil
  save(queue)
  return { 1, count }
end)

-- Gives whether it is done.
queues.delete = base.on_queue(function(queue, force, dry_run)
  local states = force ~= "1" and redis.call("HKEYS", key("state", queue.name)) or {}
  if #states > 0 then
    return base.refusal("conflict", "the queue '" .. queue.name .. "' keeps "
      .. base.whole(#states) .. (#states == 1 and " Terraform state" or " Terraform states")
      .. ", as for " .. string.match(states[1], "^%S+") .. ". Deleting it destroys no resource: "
      .. "first run it for those hosts with the event leave, or drop the states with force=true")
  elseif dry_run == "1" then
    return 1
  end
  for _, status in ipairs(base.STATUSES) do
    if remove_some(queue, status) == REMOVED_PER_CALL then
      queues.hold(queue, "it is being deleted")
      return 0
    end
  end
  lines.drop_indexes(queue.name)
  redis.call("UNLINK", key("state", queue.name), key("changes", queue.name))
  redis.call("HDEL", key("queues"), queue.name)
  redis.call("HDEL", base.CURSORS, base.cursor_field(queue.name))
  files.use(queue.name, nil)
  return 1
end)

local function described(name)
  local counts = {}
  for i, status in ipairs(base.STATUSES) do
    counts[i] = redis.call("ZCARD", key("status", name, status))
  end
  return { redis.call("HGET", key("queues"), name), counts, cursor_of(name) or "" }
end

queues.one = base.on_queue(function(queue)
  return described(queue.name)
end)

function queues.all()
  local found = {}
  for i, name in ipairs(base.queue_names()) do
    found[i] = described(name)
  end
  return { base.store, base.position, found }
end

return queues
