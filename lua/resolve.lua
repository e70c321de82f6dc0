-- A node's resolved entry: each parent's view, first to last, then its own declarations.
-- kvclass/inheritance/resolver.py must give the same answers.
local declarations = require("declarations")
local fields = require("fields")
local graph = require("graph")
local json = require("json")
local lists = require("lists")
local merge = require("merge")
local settings = require("settings")
local staged = require("staged")

local resolve = {}

-- Shared by `ids`, the nodes of one call, so that each ancestor is resolved once.
function resolve.session(keys, ids)
  local g = graph.stored(keys, declarations.load)
  return {
    graph = g, staged_graphs = staged.graphs(g, ids),
    merges = settings.merges(keys), quoted = {}, cut = {},
  }
end

-- Bounds what a kept session holds: it ends once it has read this many nodes.
local MOST_KEPT_NODES = 2000
local kept = {}

-- A session that goes on from the last one while the store is at the same position, since hosts
-- ask one by one and share their ancestors. Declarations change only with the position.
function resolve.kept_session(keys, ids, head)
  local place = keys.meta .. " " .. head.store .. " " .. head.position
  if kept.place ~= place or kept.nodes > MOST_KEPT_NODES then
    local session = resolve.session(keys, {})
    kept = { place = place, session = session, nodes = 0, ids = {} }
    function session.graph.load(...)
      kept.nodes = kept.nodes + 1
      return declarations.load(...)
    end
  end
  local session, g = kept.session, kept.session.graph
  for _, id in ipairs(kept.ids) do
    g.nodes[id], g.class_views[id], g.value_views[id] = nil, nil, nil
  end
  kept.ids, session.cut, session.staged_graphs = ids, {}, staged.graphs(g, ids)
  return session
end

function resolve.end_kept_session()
  kept = {}
end

local function lay(view, layer, session)
  local attribute, merges = view.attribute, session.merges
  for name, value in pairs(layer.attribute) do
    if merges[name] and value and attribute[name] then
      value = merge[merges[name]](attribute[name], value, session.cut)
    end
    attribute[name] = value
  end
  for class, given in pairs(layer.parameter) do
    local parameters = view.parameter[class] or {}
    for name, value in pairs(given) do
      parameters[name] = value
    end
    view.parameter[class] = parameters
  end
  view.environment = layer.environment or view.environment
end

local function value_view(session, g, id)
  local view = g.value_views[id]
  if view then
    return view
  end
  view = { attribute = {}, parameter = {} }
  for _, parent in ipairs(graph.parents(g, id)) do
    lay(view, value_view(session, g, parent), session)
  end
  local node = graph.node(g, id)
  local own = { attribute = node.attribute, parameter = {}, environment = node.field.environment }
  for class, raw in pairs(node.parameter) do
    own.parameter[class] = select(2, json.split(raw))
  end
  lay(view, own, session)
  g.value_views[id] = view
  return view
end

-- The sorted names that are in, or set. With `with_values`, as the members of a hash.
local function encode_names(session, section, with_values)
  local names, count, quoted = {}, 0, session.quoted
  for name, value in pairs(section) do
    if value then
      count = count + 1
      names[count] = name
    end
  end
  lists.sort(names)
  for i = 1, count do
    local name = names[i]
    local text = quoted[name]
    if not text then
      text = json.quote(name)
      quoted[name] = text
    end
    if with_values then
      text = text .. ":" .. (session.merges[name] and merge.text(section[name]) or section[name])
    end
    names[i] = text
  end
  return table.concat(names, ",")
end

-- The entry as JSON, or false for a node that is unknown or `is_left_out`.
-- `encode_parents` turns their names into JSON.
function resolve.entry(session, id, encode_parents, is_left_out)
  local g = session.staged_graphs[id] or session.graph
  local node = graph.node(g, id)
  if not node or (is_left_out and is_left_out(g.keys, id, node)) then
    return false
  end
  local parents = graph.links(node)
  if parents[1] == graph.PARENTLESS then
    parents = graph.parents(g, graph.PARENTLESS)
  end
  local classes, view = graph.class_view(g, id), value_view(session, g, id)
  local parts = {
    '{"node_id":', json.quote(id), node.kind == "group" and ',"kind":"group"' or "",
    ',"parent":', encode_parents(parents),
    ',"class":[', encode_names(session, classes), "]",
    ',"attribute":{', encode_names(session, view.attribute, true), "}",
  }
  local parameters = {}
  for class, given in pairs(view.parameter) do
    parameters[class] = classes[class] and json.sorted_hash(given) or nil
  end
  if next(parameters) then
    parts[#parts + 1] = ',"class_parameter":' .. json.sorted_hash(parameters)
  end
  if view.environment then
    parts[#parts + 1] = ',"environment":' .. view.environment
  end
  for _, name in ipairs(fields.IN_ENTRY) do
    parts[#parts + 1] = node.field[name] and ',"' .. name .. '":' .. node.field[name]
  end
  return table.concat(parts) .. "}"
end

return resolve
