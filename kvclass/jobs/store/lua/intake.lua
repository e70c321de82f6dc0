-- Making jobs, by hand or from history.
local base = require("base")
local lines = require("lines")
local lineage = require("lineage")
local queues = require("queues")

local key = base.key
local intake = {}

local BURST_SECONDS = 60
local KNOWN_CHANGES = 100000

-- `batch` has what its jobs share, and each one's host and event. Gives the first id.
local function add(queue, batch, pack)
  local count = #batch.jobs
  local first = redis.call("HINCRBY", key("meta"), "last_id", count) - count + 1
  local pack_id = base.whole(first)
  redis.call("HSET", key("packs"), pack_id, pack)
  redis.call("HSET", key("pack_users"), pack_id, count)
  for i, given in ipairs(batch.jobs) do
    local job = {
      id = base.whole(first + i - 1), queue = queue.name, host = given[1], event = given[2],
      revision = batch.revision, dry_run = batch.dry_run or nil, secrets = batch.secrets or nil,
      causes = batch.causes ~= "" and batch.causes or nil,
      status = "WAITING", attempt = 0, created = base.now,
      pack = pack_id, row = i - 1, bytes = math.ceil(#pack / count),
    }
    if not lines.first(job.queue, job.host) then
      lines.offer(job)
    end
    lines.index(job)
    lines.save(job)
  end
  return first
end

intake.run = base.on_queue(function(queue, batch, pack)
  return add(queue, cjson.decode(batch), pack)
end)

-- By the revisions' own times, so that catching up is no burst.
local function count_burst(queue, revision, second, count)
  local recent, total = {}, count
  for _, earlier in ipairs(queue.recent or {}) do
    if earlier[1] == second then
      count, total = count + earlier[2], total + earlier[2]
    elseif earlier[1] > second - BURST_SECONDS then
      recent[#recent + 1], total = earlier, total + earlier[2]
    end
  end
  recent[#recent + 1] = { second, count }
  queue.recent = recent
  if total > queue.limit and not queue.paused then
    queues.hold(queue, string.format(
      "a burst of %d jobs within a minute, at revision %d, is above the limit of %d",
      total, revision, queue.limit))
  else
    base.write("queues", queue.name, queue)
  end
end

-- Wraps an action that happens only together with a move of the queue's cursor.
local function moving(action)
  return function(name, from, to, ...)
    local queue, field = base.read("queues", name), base.cursor_field(name)
    if not queue or (redis.call("HGET", base.CURSORS, field) or "") ~= from
      or not lineage.leads_to(base.HISTORY, string.match(to, "^%S+"), base.position) then
      return 0
    end
    redis.call("HSET", base.CURSORS, field, to)
    action(queue, ...)
    return 1
  end
end

intake.pass = moving(function() end)

-- Keeps the stored changes that have had jobs here. A wrong change must never be held in place.
local function undoes_own_jobs(queue, revision, change, undoes)
  local known = key("changes", queue.name)
  if undoes then
    return redis.call("ZSCORE", known, change)
  elseif change ~= "" and redis.call("ZADD", known, "NX", revision, change) == 1
    and redis.call("ZCARD", known) > KNOWN_CHANGES then
    redis.call("ZPOPMIN", known)
  end
end

-- A revision's first batch has the `total` of all, so that none of a burst slips through.
intake.dispatch = moving(function(queue, text, pack, second, total, change, undoes)
  local batch = cjson.decode(text)
  if total ~= "0" and not undoes_own_jobs(queue, batch.revision, change, undoes == "1") then
    count_burst(queue, batch.revision, tonumber(second), tonumber(total))
  end
  add(queue, batch, pack)
end)

intake.skip = moving(function(queue, reason)
  queue.former = nil
  queues.hold(queue, reason)
end)

function intake.take_turn(owner, milliseconds)
  if (redis.call("GET", key("dispatcher")) or owner) ~= owner then
    return 0
  end
  redis.call("SET", key("dispatcher"), owner, "PX", milliseconds)
  return 1
end

return intake
