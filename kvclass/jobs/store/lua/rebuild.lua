-- luacheck: read globals KEYS
-- A backup copies one key after another while jobs go on, so restored indexes may disagree with
-- the records. They are made anew whenever the store's id has changed.
local base = require("base")
local lines = require("lines")
local queues = require("queues")

local key = base.key

-- Oldest first. A job without its queue or its pack was made or removed during the backup.
local function whole_jobs()
  local jobs = {}
  for _, text in ipairs(redis.call("HVALS", key("records"))) do
    local job = cjson.decode(text)
    if redis.call("HEXISTS", key("queues"), job.queue) == 1
      and redis.call("HEXISTS", key("packs"), job.pack) == 1 then
      jobs[#jobs + 1] = job
    else
      redis.call("HDEL", key("records"), job.id)
    end
  end
  table.sort(jobs, function(a, b) return tonumber(a.id) < tonumber(b.id) end)
  return jobs
end

local function drop_unused(hash, users)
  for _, field in ipairs(redis.call("HKEYS", key(hash))) do
    if redis.call("HEXISTS", key(users), field) == 0 then
      redis.call("HDEL", key(hash), field)
    end
  end
end

-- A running job keeps its lease, since its worker may still be at it.
local function put_back(job, waiting)
  lines.index(job)
  redis.call("HINCRBY", key("pack_users"), job.pack, 1)
  if lines.has_ended(job) then
    return
  end
  job.entry = nil
  if lines.first(job.queue, job.host) ~= job.id then
    job.lease = nil
    lines.set_status(job, "WAITING")
  elseif job.status == "RUNNING" then
    lines.offer(job)
    redis.call("XREADGROUP", "GROUP", lines.GROUP, lines.CONSUMER, "COUNT", 1,
      "STREAMS", key("stream", job.queue), ">")
  elseif job.status == "WAITING" then
    waiting[#waiting + 1] = job
  end
  lines.save(job)
end

-- Handlers have acted on revisions that are now undone, and no job would tell them so.
local function pause_for_restore()
  local reason = "the store was restored, and history does not tell what that changed, so jobs "
    .. "may be missing: confirm the queue, and run it for the hosts that need it"
  for _, name in ipairs(base.queue_names()) do
    local queue = base.read("queues", name)
    local earlier = queue.paused and queue.paused.reason or reason
    queues.hold(queue, string.find(earlier, reason, 1, true) and earlier
      or reason .. "; it was already paused: " .. earlier)
  end
end

-- The id after which new jobs begin. Where the last one is unknown, the clock has passed it.
local function last_id_before_restore(carried)
  return carried < 0 and #base.queue_names() > 0 and base.now or carried
end

return function()
  if redis.call("HGET", key("meta"), "store") == base.store then
    return
  end
  for _, name in ipairs(base.queue_names()) do
    lines.drop_indexes(name)
    lines.open(name)
  end
  redis.call("UNLINK", key("by_host"), key("pack_users"), key("ended_bytes"))
  local last, waiting = tonumber(redis.call("HGET", key("meta"), "last_id") or 0), {}
  local carried = tonumber(redis.call("HGET", KEYS[1] .. ":meta", "last_job_before"))
  if carried then
    pause_for_restore()
    last = math.max(last, last_id_before_restore(carried))
  end
  for _, job in ipairs(whole_jobs()) do
    put_back(job, waiting)
    last = math.max(last, tonumber(job.id))
  end
  for _, job in ipairs(waiting) do
    lines.offer(job)
    lines.save(job)
  end
  drop_unused("packs", "pack_users")
  drop_unused("reports", "records")
  redis.call("HSET", key("meta"), "store", base.store, "last_id", base.whole(last))
end
