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
    merges = settings.merges(keys), cut = {},
  }
end

-- Bounds what a kept session holds: it ends once it has this many nodes.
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
    if not g.value_views[id] then -- Nobody has inherited from it.
      kept.nodes = kept.nodes - (g.nodes[id] and 1 or 0)
      g.nodes[id] = nil
    end
  end
  kept.ids, session.cut, session.staged_graphs = ids, {}, staged.graphs(g, ids)
  return session
end

function resolve.end_kept_session()
  kept = {}
end

local NO_VALUES = { attribute = {}, parameter = {} }

local function lay_all_but_attributes(view, layer)
  for class, given in pairs(layer.parameter) do
    local parameters = view.parameter[class] or {}
    for name, value in pairs(given) do
      parameters[name] = value
    end
    view.parameter[class] = parameters
  end
  view.environment = layer.environment or view.environment
end

-- `under` has the attributes that lie below those of `view`.
local function lay(view, layer, under, session)
  local attribute, merges = view.attribute, session.merges
  for name, value in pairs(layer.attribute) do
    if merges[name] and value then
      local lower = attribute[name] or (attribute[name] == nil and under[name])
      value = lower and merge[merges[name]](lower, value, session.cut) or value
    end
    attribute[name] = value
  end
  lay_all_but_attributes(view, layer)
end

local value_view

-- The values of `node` under `parents`. `base` is the view of those before `first`, and the
-- attributes that only it speaks of are left out.
local function lay_values(session, g, parents, node, first, base)
  local view = { attribute = {}, parameter = {} }
  lay_all_but_attributes(view, base)
  for i = first, #parents do
    lay(view, value_view(session, g, parents[i]), base.attribute, session)
  end
  local own = { attribute = node.attribute, parameter = {}, environment = node.field.environment }
  for class, raw in pairs(node.parameter) do
    own.parameter[class] = select(2, json.split(raw))
  end
  lay(view, own, base.attribute, session)
  return view
end

function value_view(session, g, id)
  local view = g.value_views[id]
  if not view then
    view = lay_values(session, g, graph.parents(g, id), graph.node(g, id), 1, NO_VALUES)
    g.value_views[id] = view
  end
  return view
end

-- Names recur from host to host, and looking one up is quicker than quoting it.
local MOST_QUOTED = 10000
local quoted, quoted_count = {}, 0

local function quote(name)
  if quoted_count == MOST_QUOTED then
    quoted, quoted_count = {}, 0
  end
  quoted[name], quoted_count = json.quote(name), quoted_count + 1
  return quoted[name]
end

-- The names in `section` that are in, or set, in order.
local function names_in(section)
  local names, count = {}, 0
  for name, value in pairs(section) do
    if value then
      count = count + 1
      names[count] = name
    end
  end
  return lists.sort(names)
end

local function member_text(name, value)
  local text = quoted[name] or quote(name)
  return value == true and text or text .. ":" .. merge.text(value)
end

local function listing(section)
  local names, texts = names_in(section), {}
  for i, name in ipairs(names) do
    texts[i] = member_text(name, section[name])
  end
  return { names = names, texts = texts }
end

local NO_LISTING = { names = {}, texts = {} }
local NO_BASE = { classes = {}, values = NO_VALUES, class = NO_LISTING, attribute = NO_LISTING }

-- Much of an entry comes from the first parent, so that is sorted and encoded only once.
local function base_of(session, g, id)
  local values = value_view(session, g, id)
  if not values.as_base then
    local classes = graph.class_view(g, id)
    values.as_base = {
      classes = classes, values = values,
      class = listing(classes), attribute = listing(values.attribute),
    }
  end
  return values.as_base
end

-- Adds to `parts` the listing `under`, with `section` in place of what it says of the same names.
local function add_members(parts, opening, closing, under, section)
  local names, texts, before = under.names, under.texts, lists.comparison()
  local first, place = #parts + 1, 1
  local count, new_names = first - 1, names_in(section)
  for i = 1, #new_names + 1 do
    local new, name = new_names[i], names[place]
    while name and (not new or (before and before(name, new) or not before and name < new)) do
      if section[name] == nil then
        count = count + 1
        parts[count] = texts[place]
      end
      place = place + 1
      name = names[place]
    end
    if new then
      count = count + 1
      parts[count] = member_text(new, section[new])
    end
  end
  parts[first] = opening .. (parts[first] or "")
  parts[#parts] = parts[#parts] .. closing
end

-- The entry as JSON, or false for a node that is unknown or `is_left_out`.
-- `encode_parents` turns their names into JSON.
function resolve.entry(session, id, encode_parents, is_left_out)
  local g = session.staged_graphs[id] or session.graph
  local node = graph.node(g, id)
  if not node or (is_left_out and is_left_out(id, node)) then
    return false
  end
  local parents = graph.links(node)
  if parents[1] == graph.PARENTLESS then
    parents = graph.parents(g, graph.PARENTLESS)
  end
  local base = parents[1] and base_of(session, g, parents[1]) or NO_BASE
  local classes = graph.lay_classes(g, parents, node, 2)
  local view = lay_values(session, g, parents, node, 2, base.values)
  -- They are joined only once, since Lua hashes every byte of each string that it makes.
  local parts = {
    '{"node_id":' .. json.quote(id) .. (node.kind == "group" and ',"kind":"group"' or ""),
    '"parent":' .. encode_parents(parents),
  }
  add_members(parts, '"class":[', "]", base.class, classes)
  add_members(parts, '"attribute":{', "}", base.attribute, view.attribute)
  local parameters = {}
  for class, given in pairs(view.parameter) do
    local is_in = classes[class] or (classes[class] == nil and base.classes[class])
    parameters[class] = is_in and json.sorted_hash(given) or nil
  end
  if next(parameters) then
    parts[#parts + 1] = '"class_parameter":' .. json.sorted_hash(parameters)
  end
  if view.environment then
    parts[#parts + 1] = '"environment":' .. view.environment
  end
  for _, name in ipairs(fields.IN_ENTRY) do
    parts[#parts + 1] = node.field[name] and '"' .. name .. '":' .. node.field[name]
  end
  parts[#parts] = parts[#parts] .. "}"
  return table.concat(parts, ",")
end

return resolve
