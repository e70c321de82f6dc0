-- Operations that store a gateway's matching. Each holds only for the rules of the revision
-- `rules_at`, and for the facts that the gateway used.
local access = require("access")
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local facts = require("facts")
local json = require("json")
local node_batches = require("node_batches")
local refusal = require("refusal")
local rules = require("rules")

local edit_matches = {}

local function set_matched(d, batch, matched)
  local after = declarations.copy(batch.node)
  after.matched = matched
  draft.edit(d, batch.ids, batch.node, after)
end

-- node, matched, rules_at, packed, trusted.  version: of the stored facts, if they were used.
-- A host without `matched` is held back.
function edit_matches.put_facts(d, request)
  local keys, id = d.keys, request.node
  rules.require_unchanged(keys, request.rules_at)
  if request.version and request.version ~= facts.versions(keys, { id })[1] then
    refusal.raise("outdated", "other facts of " .. id .. " arrived meanwhile; try again")
  end
  local batch = node_batches.by_header(d, { id })[1]
  local is_held = batch and batch.node.kind == "host" and access.is_frozen(keys)
  local is_held_back = not request.matched
  if is_held_back then
    request.matched = batch and batch.node.matched or {}
  end
  if is_held then
    request.matched = batch.node.matched
  elseif not batch then
    access.refuse_if_frozen(keys)
    local host = declarations.from_header("host///unclassified")
    host.matched = request.matched
    draft.edit(d, { id }, false, host)
  elseif batch.node.kind == "host" then
    set_matched(d, batch, request.matched)
  else
    refusal.raise("invalid", id .. " is a group, and only a host has facts")
  end
  d.is_matched = true
  d.reply.matched = json.quote_list(request.matched)
  function d.finish()
    facts.store(keys, id, request.packed, request.trusted)
    redis.call(is_held and "SADD" or "SREM", keys.unsettled, id)
    redis.call(is_held_back and "SADD" or "SREM", keys.held_back, id)
  end
end

-- move: {ids, matched}.  stay: ids that are held back.  rules_at.  facts_at: the newest version
-- when the facts were read; a host that has sent newer ones is left alone.  applied: no
-- host remains to be matched against the rules of that revision.
function edit_matches.rematch(d, request)
  local keys, settled = d.keys, {}
  rules.require_unchanged(keys, request.rules_at)
  local function as_read(ids)
    local kept = {}
    for i, version in ipairs(facts.versions(keys, ids)) do
      if version <= request.facts_at then
        kept[#kept + 1], settled[#settled + 1] = ids[i], ids[i]
      end
    end
    return kept
  end
  local staying = as_read(request.stay)
  for _, move in ipairs(request.move) do
    for _, batch in ipairs((node_batches.by_header(d, as_read(move.ids)))) do
      if batch.node.kind == "host" then
        set_matched(d, batch, move.matched)
      end
    end
  end
  d.is_matched = true
  function d.finish()
    bulk.write("SREM", keys.unsettled, settled)
    bulk.write("SREM", keys.held_back, settled)
    bulk.write("SADD", keys.held_back, staying)
    if request.applied then
      redis.call("HSET", keys.meta, "rules_applied", json.integer(request.applied))
    end
  end
end

return edit_matches
