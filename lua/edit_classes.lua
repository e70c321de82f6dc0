-- Operations on one class. Each takes a draft and a request, and only stages edits.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")

local edit_classes = {}

-- Each of `ids`, or false. Of a node without children only its word on `class` is read, which
-- is what lets one write take a whole fleet.
local function load_for_class(d, class, ids)
  local keys = d.keys
  draft.spend(d, 4 * #ids)
  local nodes = bulk.read("HMGET", keys.nodes, ids)
  local has_children = bulk.read("SMISMEMBER", keys.parents, ids)
  local gives = bulk.read("SMISMEMBER", keys.declared .. class, ids)
  local cancels = bulk.read("SMISMEMBER", keys.cancelled .. class, ids)
  local has_parameters = bulk.read("SMISMEMBER", keys.parameterised .. class, ids)
  local parsed = {}
  for i, id in ipairs(ids) do
    local outline = nodes[i]
    if outline and (has_children[i] == 1 or has_parameters[i] == 1 or id == graph.DEFAULT) then
      nodes[i] = graph.node(d.old, id)
    elseif outline then
      parsed[outline] = parsed[outline] or declarations.from_outline(outline)
      nodes[i] = declarations.copy(parsed[outline])
      if gives[i] == 1 or cancels[i] == 1 then
        nodes[i].class[class] = gives[i] == 1
      end
    end
  end
  return nodes
end

-- `word` is true to give the class, false to cancel it, and nil to say nothing.
local function stage_word(d, id, before, class, word)
  local after = declarations.copy(before)
  after.class[class] = word
  draft.edit(d, id, before, after)
end

local function load_one(d, class, id)
  return load_for_class(d, class, { id })[1]
    or refusal.raise("not-found", "there is no node " .. json.quote(id))
end

local function require_class(d, class)
  if redis.call("HEXISTS", d.keys.class_settings, class) == 0 then
    refusal.raise("not-found", "there is no class " .. json.quote(class))
  end
end

-- class, node.
function edit_classes.add_member(d, request)
  stage_word(d, request.node, load_one(d, request.class, request.node), request.class, true)
end

-- class, node.  cancel: if the class would still be inherited, cancel it instead of refusing.
function edit_classes.remove_member(d, request)
  local class, id = request.class, request.node
  local node = load_one(d, class, id)
  require_class(d, class)
  if node.class[class] == false then
    return
  elseif not graph.inherits(d.old, graph.links(node), class) then
    stage_word(d, id, node, class, nil)
  elseif request.cancel then
    stage_word(d, id, node, class, false)
  else
    local source = graph.source(d.old, graph.links(node), class)
    refusal.raise("still-inherited", id .. " would still inherit " .. class .. " from " .. source
      .. "; to make it an exception, cancel the class", { source = json.quote(source) })
  end
end

local function stage_unlisted_hosts(d, class, listed)
  local unlisted, removed = {}, 0
  for _, id in ipairs(redis.call("SMEMBERS", d.keys.declared .. class)) do
    unlisted[#unlisted + 1] = not listed[id] and id or nil
  end
  for i, node in ipairs(load_for_class(d, class, unlisted)) do
    if node.kind == "host" then
      stage_word(d, unlisted[i], node, class, nil)
      removed = removed + 1
    end
  end
  return removed
end

local function stage_listed_hosts(d, class, ids, nodes, create)
  local staged = draft.graph(d)
  for i, node in ipairs(nodes) do
    if not node and create then
      local created = declarations.from_outline("host//")
      created.class[class] = not graph.inherits(staged, graph.links(created), class) or nil
      draft.edit(d, ids[i], false, created)
    elseif node and node.kind == "host" and node.class[class] == nil
      and not graph.inherits(staged, graph.links(node), class) then
      stage_word(d, ids[i], node, class, true)
    end
  end
end

-- class, settings.  member: distinct ids, if any.  replace: unlisted hosts lose their declaration.
-- unknown: "refuse", "skip" or "create".  allow_empty: a replacement may leave nobody.
function edit_classes.set_members(d, request)
  local class, ids = request.class, request.member or {}
  d.reply.is_new = tostring(not draft.set_class(d, class, request.settings))
  local nodes, unknown, skipped = load_for_class(d, class, ids), {}, {}
  for i, node in ipairs(nodes) do
    if not node then
      unknown[#unknown + 1] = request.unknown ~= "create" and ids[i] or nil
    elseif node.class[class] == false then
      skipped[#skipped + 1] = ids[i]
    elseif node.kind == "group" then
      stage_word(d, ids[i], node, class, true)
    end
  end
  if #unknown > 0 and request.unknown == "refuse" then
    refusal.raise("unknown-nodes", "unknown nodes: " .. lists.some(unknown, 20)
      .. "; to go on, add unknown=skip or unknown=create", { unknown = json.quote_list(unknown) })
  end
  local removed = 0
  if request.member and request.replace then
    removed = stage_unlisted_hosts(d, class, lists.as_set(ids))
  end
  if removed > 0 and #unknown + #skipped == #ids and not request.allow_empty then
    refusal.raise("conflict", "this would take " .. class .. " from all " .. removed
      .. " hosts that declare it; if that is meant, add allow_empty=true")
  end
  stage_listed_hosts(d, class, ids, nodes, request.unknown == "create")
  d.reply.added, d.reply.removed = json.integer(#d.edits - removed), json.integer(removed)
  d.reply.skipped, d.reply.unknown = json.quote_list(skipped), json.quote_list(unknown)
end

-- class.
function edit_classes.delete_class(d, request)
  local class, keys = request.class, d.keys
  require_class(d, class)
  draft.set_class(d, class, false)
  local ids = redis.call("SUNION", keys.declared .. class, keys.cancelled .. class,
    keys.parameterised .. class)
  for i, before in ipairs(load_for_class(d, class, ids)) do
    local after = declarations.copy(before)
    after.class[class], after.parameter[class] = nil, nil
    draft.edit(d, ids[i], before, after)
  end
end

return edit_classes
