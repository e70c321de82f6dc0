-- Nodes in lots, {node, ids}, that are alike as far as a write goes. Of most nodes only the
-- outline is read, which is what lets one write take a whole fleet.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")

local lots = {}

local function contains(key, ids)
  return redis.call("EXISTS", key) == 1 and bulk.read("SMISMEMBER", key, ids) or {}
end

-- Gives the lots, and the ids that are unknown. With a `class`, the nodes of a lot also have
-- the same word on it.
function lots.by_class(d, class, ids)
  local keys = d.keys
  draft.spend(d, 3 * #ids)
  local outlines, has_children = bulk.read("HMGET", keys.nodes, ids), contains(keys.parents, ids)
  local gives, cancels, has_parameters, known = {}, {}, {}, {}
  if class then
    gives, cancels = contains(keys.declared .. class, ids), contains(keys.cancelled .. class, ids)
    has_parameters, known = contains(keys.parameterised .. class, ids), { [class] = true }
  end
  local found, unknown, giving, cancelling, silent = {}, {}, {}, {}, {}
  for i, id in ipairs(ids) do
    local outline = outlines[i]
    local alike = gives[i] == 1 and giving or cancels[i] == 1 and cancelling or silent
    if not outline then
      unknown[#unknown + 1] = id
    elseif has_children[i] == 1 or has_parameters[i] == 1 or id == graph.DEFAULT
      or (d.adopting and d.adopting[id]) then
      found[#found + 1] = { node = graph.node(d.old, id), ids = { id } }
    elseif alike[outline] then
      table.insert(alike[outline], id)
    else
      local node = declarations.from_outline(outline)
      node.known = known
      if alike ~= silent then
        node.class[class] = alike == giving
      end
      alike[outline] = { id }
      found[#found + 1] = { node = node, ids = alike[outline] }
    end
  end
  return found, unknown
end

function lots.by_outline(d, ids)
  return lots.by_class(d, nil, ids)
end

-- `word` is true to give the class, false to cancel it, and nil to say nothing.
function lots.stage_word(d, lot, class, word, matched)
  local after = declarations.copy(lot.node)
  after.matched = matched or after.matched
  after.class[class] = word
  if word ~= nil then
    after.unclassified = nil
  end
  draft.edit(d, lot.ids, lot.node, after)
end

return lots
