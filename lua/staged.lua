-- Reads staged changes. One holds an edit, {before, after}, for each node that it changes, and
-- the set of hosts that it has reached. The nodes' own keys stay as they are until it completes.
local bulk = require("bulk")
local declarations = require("declarations")
local graph = require("graph")
local json = require("json")
local lists = require("lists")

local staged = {}

-- `decoded` remembers each text's edit for one call, since many hosts share one.
function staged.decode(text, decoded)
  if not decoded[text] then
    local _, sides = json.split(text)
    decoded[text] = {
      before = declarations.decode(sides.before), after = declarations.decode(sides.after),
    }
  end
  return decoded[text]
end

function staged.encode(edit)
  return '{"before":' .. declarations.encode(edit.before)
    .. ',"after":' .. declarations.encode(edit.after) .. "}"
end

-- The fleet as a host sees it that `changes` have reached. `edit_of(change, id)` may give nothing.
function staged.graph(g, changes, edit_of)
  if #changes == 0 then
    return g
  end
  return graph.overlaid(g, function(id, node)
    for _, change in ipairs(changes) do
      local edit = edit_of(change, id)
      node = edit and declarations.edited(node, edit.before, edit.after) or node
    end
    return node
  end)
end

-- Most changes edit a few groups. To know which saves a question for every ancestor.
local FEW_EDITS = 50

local function edit_reader(keys)
  local decoded, few = {}, {}
  return function(change, id)
    local key = keys.staged_edits .. change
    if few[change] == nil then
      few[change] = redis.call("HLEN", key) <= FEW_EDITS and lists.as_set(redis.call("HKEYS", key))
    end
    local text = (not few[change] or few[change][id]) and redis.call("HGET", key, id)
    return text and staged.decode(text, decoded)
  end
end

-- For lookups: the graph that resolves each of `ids` that a change has reached.
function staged.graphs(g, ids)
  local changes_of, graphs, by_changes = {}, {}, {}
  for _, change in ipairs(redis.call("SMEMBERS", g.keys.staged)) do
    for i, is_reached in ipairs(bulk.read("SMISMEMBER", g.keys.reached .. change, ids)) do
      if is_reached == 1 then
        lists.append(changes_of, i, change)
      end
    end
  end
  local edit_of = edit_reader(g.keys)
  for i, changes in pairs(changes_of) do
    local key = table.concat(changes, " ")
    by_changes[key] = by_changes[key] or staged.graph(g, changes, edit_of)
    graphs[ids[i]] = by_changes[key]
  end
  return graphs
end

return staged
