-- Nodes in batches, {node, ids}, that are alike as far as a write goes. Of most nodes only the
-- header is read, which is what lets one write take a whole fleet.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")

local node_batches = {}

local function contains(key, ids)
  return redis.call("EXISTS", key) == 1 and bulk.read("SMISMEMBER", key, ids) or {}
end

-- Gives the batches, and the ids that are unknown. With a `class`, the nodes of a batch also have
-- the same state of it.
function node_batches.by_class(d, class, ids)
  local keys = d.keys
  draft.spend(d, 3 * #ids)
  local headers, has_children = bulk.read("HMGET", keys.nodes, ids), contains(keys.parents, ids)
  local gives, cancels, has_parameters, known = {}, {}, {}, {}
  if class then
    gives, cancels = contains(keys.declared .. class, ids), contains(keys.cancelled .. class, ids)
    has_parameters, known = contains(keys.parameterised .. class, ids), { [class] = true }
  end
  local found, unknown, giving, cancelling, silent = {}, {}, {}, {}, {}
  for i, id in ipairs(ids) do
    local header = headers[i]
    local alike = gives[i] == 1 and giving or cancels[i] == 1 and cancelling or silent
    if not header then
      unknown[#unknown + 1] = id
    elseif has_children[i] == 1 or has_parameters[i] == 1 or id == graph.DEFAULT
      or d.staged_parents[id] or (d.new_parents and d.new_parents[id]) then
      found[#found + 1] = { node = graph.node(d.old, id), ids = { id } }
    elseif alike[header] then
      table.insert(alike[header], id)
    else
      local node = declarations.from_header(header)
      node.known = known
      if alike ~= silent then
        node.class[class] = alike == giving
      end
      alike[header] = { id }
      found[#found + 1] = { node = node, ids = alike[header] }
    end
  end
  return found, unknown
end

function node_batches.by_header(d, ids)
  return node_batches.by_class(d, nil, ids)
end

-- A class state is true (given), false (cancelled) or nil (not declared).
function node_batches.set_class_state(d, batch, class, state, matched)
  local after = declarations.copy(batch.node)
  after.matched = matched or after.matched
  after.class[class] = state
  if state ~= nil then
    after.unclassified = nil
  end
  draft.edit(d, batch.ids, batch.node, after)
end

-- Takes `class` from the nodes. What they said of it goes to `to`, on which they must be silent.
function node_batches.replace_class(d, batch, class, to, matched)
  if to and batch.node.known then
    batch.node.known[to] = true
  end
  local after = declarations.copy(batch.node)
  after.matched = matched or after.matched
  if to then
    after.class[to], after.parameter[to] = after.class[class], after.parameter[class]
  end
  after.class[class], after.parameter[class] = nil, nil
  draft.edit(d, batch.ids, batch.node, after)
end

return node_batches
