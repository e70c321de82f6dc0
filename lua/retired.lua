-- A retired host is a deleted one whose name stays taken. Its record has what brings it back.
local bulk = require("bulk")
local declarations = require("declarations")
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")

local retired = {}

-- Refuses a new node of a retired name, unless the draft revives it. Fills `d.retired` with the
-- hosts that leave retirement or go into it.
function retired.check(d)
  local asked, revived, created = lists.as_set(d.retire or {}), lists.as_set(d.revive or {}), {}
  local any = redis.call("EXISTS", d.keys.retired) == 1
  for _, edit in ipairs((any or next(asked)) and d.edits or {}) do
    if not edit.before then
      lists.extend(created, edit.ids)
    elseif not edit.after then
      for _, id in ipairs(edit.ids) do
        d.retired[id] = asked[id]
      end
    end
  end
  for _, id in ipairs(any and created or {}) do
    if redis.call("HEXISTS", d.keys.retired, id) == 1 then
      d.retired[id] = revived[id]
        or refusal.raise("retired", id .. " is retired; kvclass node reinstate brings it back")
    end
  end
end

-- By these a host is still told that it is retired, after its tokens have ended.
local function token_digests(keys, id)
  local digests = {}
  for _, name in ipairs(redis.call("SMEMBERS", keys.host_tokens .. id)) do
    for _, digest in ipairs(redis.call("HMGET", keys.token .. name, "digest", "former_digest")) do
      digests[#digests + 1] = digest ~= "" and digest or nil
    end
  end
  return digests
end

local function record(keys, id, node, revision, note)
  return json.sorted_hash({
    node = declarations.encode(node), revision = json.integer(revision),
    time = redis.call("TIME")[1], actor = json.quote(note.actor or ""),
    comment = json.quote(note.comment or ""), token = json.quote_list(token_digests(keys, id)),
    temporary = redis.call("HGET", keys.temporary, id) or "{}",
  })
end

-- Before the tokens of deleted hosts are revoked, and their temporary edits forgotten.
function retired.follow(d, revision, note)
  local keys, records, ended = d.keys, {}, {}
  local any = next(d.retired) or redis.call("EXISTS", keys.retired) == 1
  for _, edit in ipairs(any and d.edits or {}) do
    for _, id in ipairs(edit.before and edit.after and {} or edit.ids) do
      if d.retired[id] and edit.before then
        lists.extend(records, { id, record(keys, id, edit.gone, revision, note) })
      else
        ended[#ended + 1] = id -- Also in a deletion: a restore may leave a node with a record.
      end
    end
  end
  bulk.write("HDEL", keys.retired, ended)
  bulk.write("HSET", keys.retired, records)
end

return retired
