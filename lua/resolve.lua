-- A node's resolved entry: each parent's view, first to last, then its own declarations.
-- kvclass/fleet/resolver.py must give the same answers.
local declarations = require("declarations")
local graph = require("graph")
local json = require("json")
local lists = require("lists")
local settings = require("settings")

local resolve = {}

local OWN_FIELDS = { "description", "match", "priority" }

local MERGES = {}

function MERGES.deep(under, over)
  if json.kind(under) ~= "hash" or json.kind(over) ~= "hash" then
    return over
  end
  local order, merged = json.split(under)
  local over_order, over_values = json.split(over)
  for _, key in ipairs(over_order) do
    if merged[key] then
      merged[key] = MERGES.deep(merged[key], over_values[key])
    else
      order[#order + 1], merged[key] = key, over_values[key]
    end
  end
  return json.hash(order, merged)
end

function MERGES.unique(under, over)
  if json.kind(under) ~= "list" or json.kind(over) ~= "list" then
    return over
  end
  local joined, seen = {}, {}
  for _, list in ipairs({ under, over }) do
    for _, item in ipairs((json.split(list))) do
      local identity = json.canonical(item, true)
      if not seen[identity] then
        seen[identity], joined[#joined + 1] = true, item
      end
    end
  end
  return "[" .. table.concat(joined, ",") .. "]"
end

-- Shared by all the nodes of one call, so that each ancestor is resolved once.
function resolve.session(keys)
  return {
    graph = graph.stored(keys, declarations.load), merges = settings.merges(keys),
    views = {}, quoted = {},
  }
end

local function lay(view, layer, merges)
  local attribute = view.attribute
  for name, value in pairs(layer.attribute) do
    local merge = merges[name]
    if merge and value and attribute[name] then
      value = MERGES[merge](attribute[name], value)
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

local function value_view(session, id)
  local view = session.views[id]
  if view then
    return view
  end
  view = { attribute = {}, parameter = {} }
  for _, parent in ipairs(graph.parents(session.graph, id)) do
    lay(view, value_view(session, parent), session.merges)
  end
  local node = graph.node(session.graph, id)
  local own = { attribute = node.attribute, parameter = {}, environment = node.field.environment }
  for class, raw in pairs(node.parameter) do
    own.parameter[class] = select(2, json.split(raw))
  end
  lay(view, own, session.merges)
  session.views[id] = view
  return view
end

-- The sorted names that are in, or set. With `with_values`, as the members of a hash.
local function encode_words(session, words, with_values)
  local names, count, quoted = {}, 0, session.quoted
  for name, word in pairs(words) do
    if word then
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
    names[i] = with_values and text .. ":" .. words[name] or text
  end
  return table.concat(names, ",")
end

-- The entry as JSON, or false for an unknown node. `encode_parents` turns their names into JSON.
function resolve.entry(session, id, encode_parents)
  local g = session.graph
  local node = graph.node(g, id)
  if not node then
    return false
  end
  local parents = graph.links(node)
  if parents[1] == graph.ORPHANAGE then
    parents = graph.parents(g, graph.ORPHANAGE)
  end
  local classes, view = graph.class_view(g, id), value_view(session, id)
  local parts = {
    '{"node_id":', json.quote(id), node.kind == "group" and ',"kind":"group"' or "",
    ',"parent":', encode_parents(parents),
    ',"class":[', encode_words(session, classes), "]",
    ',"attribute":{', encode_words(session, view.attribute, true), "}",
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
  for _, name in ipairs(OWN_FIELDS) do
    parts[#parts + 1] = node.field[name] and ',"' .. name .. '":' .. node.field[name]
  end
  return table.concat(parts) .. "}"
end

return resolve
