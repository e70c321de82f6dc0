-- Reads staged changes. One holds an edit, {before, after}, for each node that it changes, and
-- the set of hosts that it has reached. The nodes' own keys stay as they are until it completes.
local declarations = require("declarations")
local graph = require("graph")
local json = require("json")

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

-- For lookups: gives a function from a node's id to the graph that resolves it.
function staged.graphs(g)
  local keys, graphs, decoded = g.keys, {}, {}
  local all = redis.call("SMEMBERS", keys.staged)
  local function edit_of(change, id)
    local text = redis.call("HGET", keys.staged_edits .. change, id)
    return text and staged.decode(text, decoded)
  end
  return function(id)
    if #all == 0 then
      return g
    end
    local changes = {}
    for _, change in ipairs(all) do
      if redis.call("SISMEMBER", keys.reached .. change, id) == 1 then
        changes[#changes + 1] = change
      end
    end
    local key = table.concat(changes, " ")
    graphs[key] = graphs[key] or staged.graph(g, changes, edit_of)
    return graphs[key]
  end
end

return staged
