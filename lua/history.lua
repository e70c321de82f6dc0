-- Revisions: the store's position, the history stream and the publication.
local json = require("json")
local limits = require("limits")
local refusal = require("refusal")

local history = {}

-- A publication is a wake-up call, so it names only the first few nodes.
local PUBLISHED_NODES = 100
-- What a revision has only if its write's note says it.
local MARKS = { "unchecked", "source", "approved_by", "override", "undoes", "reverts", "ended" }

-- {store, position, revision, tag, format}. The position is "REV-TAG".
function history.head(keys)
  local meta = redis.call("HMGET", keys.meta, "store", "position", "format", "access", "code")
  if not meta[1] then
    refusal.raise("unavailable", "there is no kvclass store here: start a gateway, or restore one")
  elseif tonumber(meta[3]) > limits.STORE_FORMAT then
    refusal.raise("unavailable", "the store's format " .. meta[3] .. " is newer than this kvclass")
  elseif keys.caller_format and keys.caller_format ~= meta[3] then
    refusal.raise("unavailable",
      "the store has format " .. meta[3] .. ", and this gateway " .. keys.caller_format)
  end
  local revision, tag = string.match(meta[2], "^(%d+)-(.*)$")
  return {
    store = meta[1], position = meta[2], revision = tonumber(revision), tag = tag,
    marks = (meta[4] or "") .. " " .. (meta[5] or ""), format = meta[3],
  }
end

local function set_position(keys, revision, tag)
  redis.call("SET", keys.revision, json.integer(revision))
  redis.call("HSET", keys.meta, "position", json.integer(revision) .. "-" .. tag)
end

local function random_tag(seed)
  local now = redis.call("TIME")
  return string.sub(redis.sha1hex(seed .. now[1] .. now[2] .. math.random()), 1, 12), now
end

function history.initialise(keys, store_id)
  if redis.call("EXISTS", keys.meta) == 1 then
    return
  elseif redis.call("EXISTS", keys.nodes, keys.history) > 0 then
    refusal.raise("unavailable", "the store is damaged: " .. keys.meta .. " is missing")
  end
  redis.call("HSET", keys.meta, "format", keys.caller_format, "store", store_id)
  set_position(keys, 0, (random_tag(store_id)))
end

-- The newest revision always stays.
local function trim(keys, revision, added_bytes)
  local kept = redis.call("RPUSH", keys.history_sizes, added_bytes)
  local used = redis.call("HINCRBY", keys.meta, "history_used", added_bytes)
  local most = redis.call("HMGET", keys.meta, "history_revisions", "history_bytes")
  local most_revisions = tonumber(most[1]) or limits.HISTORY_REVISIONS
  local most_bytes = tonumber(most[2]) or limits.HISTORY_BYTES
  local before = kept
  while kept > 1 and (kept > most_revisions or used > most_bytes) do
    used, kept = used - tonumber(redis.call("LPOP", keys.history_sizes)), kept - 1
  end
  if kept < before then
    redis.call("HSET", keys.meta, "history_used", json.integer(used))
    redis.call("XTRIM", keys.history, "MINID", json.integer(revision - kept + 1) .. "-0")
  end
end

-- A write's first change, so that a stream which refuses the entry leaves the store untouched.
-- `note` has actor, comment, change_id and the marks; `change` is the JSON list of befores and
-- afters.
function history.append(keys, head, note, change)
  -- A new ACL user has no channels, and would fail only at the very end.
  if redis.acl_check_cmd and not redis.acl_check_cmd("PUBLISH", keys.channel, "") then
    refusal.raise("error", "this Redis user may not publish on " .. keys.channel)
  end
  local revision = head.revision + 1
  local tag, now = random_tag(head.position)
  local marks = {}
  for _, name in ipairs(MARKS) do
    if note[name] and note[name] ~= "" then
      marks = { name, note[name] == true and "1" or note[name], unpack(marks) }
    end
  end
  redis.call("XADD", keys.history, json.integer(revision) .. "-0",
    "tag", tag, "previous", head.tag, "time", now[1] .. string.format(".%06d", tonumber(now[2])),
    "actor", note.actor or "", "comment", note.comment or "", "change_id", note.change_id or "",
    "change", change, "format", head.format, unpack(marks))
  set_position(keys, revision, tag)
  trim(keys, revision, #change + #(note.comment or "") + #(note.ended or ""))
  return revision, tag
end

function history.publish(keys, revision, tag, ids)
  redis.call("PUBLISH", keys.channel, json.hash({ "revision", "tag", "node", "count" }, {
    revision = json.integer(revision), tag = json.quote(tag), count = json.integer(#ids),
    node = json.quote_list({ unpack(ids, 1, math.min(#ids, PUBLISHED_NODES)) }),
  }))
end

return history
