-- The fleet's parent links and class inheritance, as stored or with edits laid on top.
-- A graph reads Redis lazily, remembers what it read, and lives for one call.
local declarations = require("declarations")
local limits = require("limits")
local refusal = require("refusal")

local graph = { DEFAULT = "default" }

-- Hosts without a parent hang under this nameless group, and it under `default` if there is one.
-- So making or removing `default` edits no host.
graph.PARENTLESS = ""

local NONE = {}
local UNDER_PARENTLESS, UNDER_DEFAULT = { graph.PARENTLESS }, { graph.DEFAULT }

-- `load(keys, id, header)` reads as much of a node as the caller needs.
function graph.stored(keys, load)
  return { keys = keys, load = load, nodes = {}, class_views = {}, value_views = {}, depths = {} }
end

-- `edited` maps an id to the node's new declarations, or to false when it is deleted.
function graph.edited(stored, edited)
  return { keys = stored.keys, under = stored, nodes = edited, class_views = {}, depths = {} }
end

-- `overlay(id, node)` gives a node of `under` with staged edits made.
function graph.overlaid(under, overlay)
  local g = graph.edited(under, {})
  g.overlay, g.on_view, g.value_views = overlay, under.on_view, {}
  return g
end

-- `node` with the staged edits that the graph has for `id`.
function graph.overlay(g, id, node)
  return g.overlay and g.overlay(id, node) or node
end

-- The node's declarations, or false.
function graph.node(g, id)
  local node = g.nodes[id]
  if node ~= nil then
    return node
  elseif g.overlay then
    node = graph.node(g.under, id)
    node = node and g.overlay(id, node)
  elseif g.under then
    return graph.node(g.under, id)
  elseif id == graph.PARENTLESS then
    node = declarations.from_header("group//")
  else
    local header = redis.call("HGET", g.keys.nodes, id)
    node = header and g.load(g.keys, id, header)
  end
  g.nodes[id] = node
  return node
end

function graph.has_default(g)
  local default = graph.node(g, graph.DEFAULT)
  return default and default.kind == "group"
end

-- Matched groups come first, so that what a person declared wins.
function graph.links(node)
  if #node.matched == 0 then
    return (#node.parent == 0 and node.kind == "host") and UNDER_PARENTLESS or node.parent
  end
  local declared, links = {}, {}
  for _, parent in ipairs(node.parent) do
    declared[parent] = true
  end
  for _, group in ipairs(node.matched) do
    links[#links + 1] = not declared[group] and group or nil
  end
  for _, parent in ipairs(node.parent) do
    links[#links + 1] = parent
  end
  return links
end

function graph.parents(g, id)
  if id == graph.PARENTLESS then
    return graph.has_default(g) and UNDER_DEFAULT or NONE
  end
  local node = graph.node(g, id)
  if not node then
    refusal.raise("error", "the store is damaged: the parent " .. id .. " is missing")
  end
  return graph.links(node)
end

-- The classes of `node` under `parents`: name -> true (in) or false (cancelled).
-- With `first`, it leaves out those that only the parents before that one speak of.
function graph.lay_classes(g, parents, node, first)
  local view = {}
  for i = first or 1, #parents do
    for class, state in pairs(graph.class_view(g, parents[i])) do
      view[class] = state
    end
  end
  for class, state in pairs(node.class) do
    view[class] = state
  end
  return view
end

function graph.class_view(g, id)
  local view = g.class_views[id]
  if not view then
    view = graph.lay_classes(g, graph.parents(g, id), graph.node(g, id))
    g.class_views[id] = view
    if g.on_view then
      g.on_view(view)
    end
  end
  return view
end

-- Whether `parents` give the class, and which of them decides that.
function graph.inherits(g, parents, class)
  for i = #parents, 1, -1 do
    local state = (g.class_views[parents[i]] or graph.class_view(g, parents[i]))[class]
    if state ~= nil then
      return state, parents[i]
    end
  end
  return false
end

-- The ancestor that declares a class which `parents` give.
function graph.source(g, parents, class)
  local _, parent = graph.inherits(g, parents, class)
  if graph.node(g, parent).class[class] then
    return parent
  end
  return graph.source(g, graph.parents(g, parent), class)
end

local function refuse_cycle(path, repeated)
  local cycle, reached = {}, false
  for _, id in ipairs(path) do
    reached = reached or id == repeated
    if reached and id ~= graph.PARENTLESS then
      cycle[#cycle + 1] = id
    end
  end
  cycle[#cycle + 1] = cycle[1]
  refusal.raise("cycle", "inheritance would form a cycle: " .. table.concat(cycle, " -> "))
end

local function refuse_depth(id)
  refusal.raise("over-limit", id .. " would be over the limit of " .. limits.INHERITANCE_DEPTH
    .. " for inheritance depth")
end

local VISITING = -1

local function depth(g, id, path)
  local known = g.depths[id]
  if known == VISITING then
    refuse_cycle(path, id)
  elseif known then
    return known
  elseif #path > 4 * limits.INHERITANCE_DEPTH then -- Far enough to spell any likely cycle.
    refuse_depth(path[1])
  end
  g.depths[id], path[#path + 1] = VISITING, id
  local deepest = 0
  for _, parent in ipairs(graph.parents(g, id)) do
    if not graph.node(g, parent) then
      refusal.raise("unknown-parent", id .. " has the unknown parent '" .. parent .. "'")
    end
    local generation = parent == graph.PARENTLESS and 0 or 1
    deepest = math.max(deepest, depth(g, parent, path) + generation)
  end
  if deepest > limits.INHERITANCE_DEPTH then
    refuse_depth(id == graph.PARENTLESS and "a host under default" or id)
  end
  g.depths[id], path[#path] = deepest, nil
  return deepest
end

-- The generations above a node. Refuses a cycle, an unknown parent and too long a line.
function graph.depth(g, id)
  return depth(g, id, {})
end

-- The rest is about stored links: a child that is being edited may no longer be one.

function graph.children(keys, id)
  return redis.call("SUNION", keys.children .. id, keys.subgroups .. id)
end

-- The children that have children of their own.
function graph.branches(keys, id)
  local branches = redis.call("SINTER", keys.subgroups .. id, keys.parents)
  for _, host in ipairs(redis.call("SINTER", keys.children .. id, keys.parents)) do
    branches[#branches + 1] = host
  end
  -- Hosts that fall back on `default` do not list it, so it may be missing from `parents`.
  if redis.call("SISMEMBER", keys.subgroups .. id, graph.DEFAULT) == 1
    and redis.call("SISMEMBER", keys.parents, graph.DEFAULT) == 0 then
    branches[#branches + 1] = graph.DEFAULT
  end
  if id == graph.DEFAULT and redis.call("EXISTS", keys.children .. graph.PARENTLESS) == 1 then
    branches[#branches + 1] = graph.PARENTLESS
  end
  return branches
end

return graph
