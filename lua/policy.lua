-- The policy. Gateways hold their writes to it; this holds the functions for people to it.
local audit = require("audit")
local graph = require("graph")
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")
local temporary = require("temporary")

local policy = {}

-- `*` is the only wildcard.
local function fits(glob, name)
  local place, pieces = 1, {}
  for piece in string.gmatch(glob .. "*", "([^*]*)%*") do
    pieces[#pieces + 1] = piece
  end
  for i = 1, #pieces - 1 do
    local first, last = string.find(name, pieces[i], place, true)
    if not first or (i == 1 and first ~= 1) then
      return false
    end
    place = last + 1
  end
  local rest, ending = string.sub(name, place), pieces[#pieces]
  return rest == ending or #pieces > 1 and (ending == "" or string.sub(rest, -#ending) == ending)
end

local function objection(d, globs, id)
  local keys = d.keys
  for _, glob in ipairs(globs) do
    if fits(glob, id) then
      return "the policy protects " .. id
    end
  end
  if redis.call("SISMEMBER", keys.parents, id) == 1 or d.staged_parents[id]
    or id == graph.DEFAULT and redis.call("EXISTS", keys.children .. graph.PARENTLESS) == 1 then
    return id .. " has children, and only a gateway can tell what the policy says of them"
  elseif temporary.links_from(keys, id, 1)[1] then
    return id .. " gets children back when a change expires, and only a gateway can tell what the"
      .. " policy says of them"
  end
end

-- Refuses a draft unless `note.override` lets it pass. Gives a function that records an override.
function policy.check(d, taken, note)
  local text = redis.call("GET", d.keys.policy)
  if not text then
    return
  end
  local globs = (cjson.decode(text).approve or {}).node or {}
  for _, id in ipairs(lists.extend(lists.keys(taken), d.edited_ids)) do
    local cause = objection(d, globs, id)
    if cause and not (note.override and (note.comment or "") ~= "") then
      refusal.raise("needs-approval", cause
        .. "; propose the write through a gateway, or add OVERRIDE true and a COMMENT")
    elseif cause then
      return function(revision)
        local detail = { cause = json.quote(cause), revision = json.integer(revision) }
        audit.record(d.keys, "write.override", json.sorted_hash({
          action = '"write.override"', actor = json.quote(note.actor), subject = json.quote(id),
          comment = json.quote(note.comment), detail = json.sorted_hash(detail),
        }))
      end
    end
  end
end

-- For a restore, as for the freeze: the live store decides, unless it is empty.
function policy.carry_over(live, staged)
  local text = redis.call("GET", live.policy)
  if text then
    redis.call("SET", staged.policy, text)
  elseif redis.call("EXISTS", live.nodes) == 1 then
    redis.call("DEL", staged.policy)
  end
end

return policy
