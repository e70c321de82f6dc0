-- The records of stored changes. Gateways decide on each move; this keeps the books.
--
--   change:ID           state, version, events (JSON texts, joined by commas), begun, and the
--                       gateway's JSON texts: record, effect, and body until it is made; and
--                       hosts, which is what a rollout knows of those it reached, until it ends
--   change_states:NAME  the ids in that state, scored by when they entered it
--   change_due          the ids that the timer is to act on, scored by when
local json = require("json")
local limits = require("limits")
local refusal = require("refusal")
local webhooks = require("webhooks")

local change_records = {}

local WAITING = { proposed = true, scheduled = true, paused = true }
change_records.UNFINISHED = {
  proposed = true, scheduled = true, paused = true, rolling = true, temporary = true,
}
-- After so long, the timer goes on with a write in several revisions whose gateway has died.
local TAKE_OVER_SECONDS = 10

function change_records.now()
  local now = redis.call("TIME")
  return now[1] .. string.format(".%06d", tonumber(now[2]))
end

function change_records.state(keys, id)
  return redis.call("HGET", keys.change .. id, "state")
end

-- A move names the version that it starts from, or 0 for a new record.
function change_records.check(keys, move)
  if tonumber(redis.call("HGET", keys.change .. move.id, "version") or 0) ~= move.version then
    refusal.raise("change-moved", "the change " .. move.id .. " has moved on; look at it again")
  end
end

-- Voids every move that was worked out from the record as it is.
function change_records.outdate(keys, id)
  redis.call("HINCRBY", keys.change .. id, "version", 1)
end

local function set_state(keys, id, state, now)
  local old, listing = change_records.state(keys, id), keys.change_states .. state
  if old == state then
    return
  elseif old then
    redis.call("ZREM", keys.change_states .. old, id)
  end
  redis.call("HSET", keys.change .. id, "state", state)
  redis.call("ZADD", listing, now, id)
  if not change_records.UNFINISHED[state]
    and redis.call("ZCARD", listing) > limits.FINISHED_CHANGES then
    local oldest = redis.call("ZRANGE", listing, 0, 0)[1]
    redis.call("ZREM", listing, oldest)
    redis.call("DEL", keys.change .. oldest)
  end
end

local function add_event(keys, id, event, state, now, revision)
  local events = redis.call("HGET", keys.change .. id, "events")
  local whole = '{"time":' .. now .. ',"state":"' .. state .. '",'
    .. (revision and '"revision":' .. json.integer(revision) .. "," or "") .. string.sub(event, 2)
  redis.call("HSET", keys.change .. id, "events", (events and events .. "," or "") .. whole)
  webhooks.note_step(keys, id, whole, revision)
end

-- move: id and state.  due: when the timer is to act next, if ever.  record, effect, body: new
-- texts.  event: a JSON hash with at least one member.  partial: more revisions are to come.
-- hosts: a new text.  quiet: it only brings counts up to date, and so voids no other move.
function change_records.move(keys, move, revision)
  local key, now, state, due = keys.change .. move.id, change_records.now(), move.state, move.due
  for _, field in ipairs({ "record", "effect", "body", "hosts" }) do
    if move[field] then
      redis.call("HSET", key, field, move[field])
    end
  end
  if move.partial then
    state, due = change_records.state(keys, move.id) or "scheduled", now + TAKE_OVER_SECONDS
    redis.call("HSET", key, "begun", 1)
  else
    if not WAITING[state] then
      redis.call("HDEL", key, "begun", "body")
    end
    if not (WAITING[state] or state == "rolling") then
      redis.call("HDEL", key, "hosts")
    end
    if move.event then
      add_event(keys, move.id, move.event, state, now, revision)
    end
  end
  if not move.quiet then
    change_records.outdate(keys, move.id)
  end
  set_state(keys, move.id, state, now)
  if due and change_records.UNFINISHED[state] then
    redis.call("ZADD", keys.change_due, string.format("%.6f", due), move.id)
  else
    redis.call("ZREM", keys.change_due, move.id)
  end
end

-- A move that Lua makes by itself.
function change_records.stop(keys, id, state, event, cause, actor, revision)
  local told = { event = json.quote(event), cause = json.quote(cause) }
  told.actor = actor and json.quote(actor)
  change_records.move(keys, { id = id, state = state, event = json.sorted_hash(told) }, revision)
end

-- For a restore: what was to happen by itself may have been aborted since the backup.
function change_records.pause_all(keys)
  for _, state in ipairs({ "scheduled", "rolling" }) do
    for _, id in ipairs(redis.call("ZRANGE", keys.change_states .. state, 0, -1)) do
      change_records.stop(keys, id, "paused", "restored", "the store was restored from a backup")
      if state == "rolling" then -- Its runs are still counted, and its end still comes.
        redis.call("ZADD", keys.change_due, change_records.now(), id)
      end
    end
  end
end

return change_records
