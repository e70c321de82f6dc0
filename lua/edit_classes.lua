-- Operations on one class. Each takes a draft and a request, and only edits the draft.
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")
local json = require("json")
local limits = require("limits")
local lists = require("lists")
local node_batches = require("node_batches")
local refusal = require("refusal")
local staged = require("staged")
local staged_draft = require("staged_draft")

local edit_classes = {}

local function load_one(d, class, id)
  return node_batches.by_class(d, class, { id })[1]
    or refusal.raise("not-found", "there is no node " .. json.quote(id))
end

local function require_class(d, class)
  if redis.call("HEXISTS", d.keys.class_settings, class) == 0 then
    refusal.raise("not-found", "there is no class " .. json.quote(class))
  end
end

-- class, node.
function edit_classes.add_member(d, request)
  local class = request.class
  local batch = load_one(d, class, request.node)
  if not request.uncancel then
    node_batches.set_class_state(d, batch, class, true)
  elseif batch.node.class[class] == false then
    node_batches.set_class_state(d, batch, class, nil)
  end
end

local function refuse_if_inherited(g, batch, class)
  local links = graph.links(batch.node)
  if graph.inherits(g, links, class) then
    local source = graph.source(g, links, class)
    refusal.raise("still-inherited", batch.ids[1] .. " would still inherit " .. class .. " from "
      .. source .. "; to make it an exception, cancel the class", { source = json.quote(source) })
  end
end

-- Gives how many nodes it edits. One that cancels the class goes on doing so.
local function remove_listed(d, class, leaving, cancel)
  local edited, state = #d.edited_ids, nil
  if cancel then
    state = false
  end
  for _, batch in ipairs(leaving) do
    if batch.node.class[class] ~= false then
      node_batches.set_class_state(d, batch, class, state)
    end
  end
  return #d.edited_ids - edited
end

-- After all edits are in the draft, so that a parent and its child can leave together.
local function check_left(d, class, leaving, cancel)
  local graphs = { draft.graph(d) }
  for i, change in ipairs(d.staged) do -- Nor may it come back when a staged change completes.
    graphs[i + 1] = staged.graph(graphs[1], { change }, function(_, id)
      return staged_draft.old_edit(d, change, id)
    end)
  end
  for _, batch in ipairs(cancel and {} or leaving) do
    for _, g in ipairs(batch.node.class[class] ~= false and graphs or {}) do
      refuse_if_inherited(g, batch, class)
    end
  end
end

-- class, node.  cancel: keep the node out, whatever it inherits or a later list says.
function edit_classes.remove_member(d, request)
  local class = request.class
  local leaving = { load_one(d, class, request.node) }
  require_class(d, class)
  remove_listed(d, class, leaving, request.cancel)
  check_left(d, class, leaving, request.cancel)
end

local function remove_unlisted_hosts(d, class, listed)
  local unlisted, removed = {}, 0
  for _, id in ipairs(redis.call("SMEMBERS", d.keys.declared .. class)) do
    unlisted[#unlisted + 1] = not listed[id] and id or nil
  end
  for _, batch in ipairs((node_batches.by_class(d, class, unlisted))) do
    if batch.node.kind == "host" then
      node_batches.set_class_state(d, batch, class, nil)
      removed = removed + #batch.ids
    end
  end
  return removed
end

local function add_listed_hosts(d, class, listed, to_create)
  local new = draft.graph(d)
  for _, batch in ipairs(listed) do
    if batch.node.kind == "host" and batch.node.class[class] == nil
      and not graph.inherits(new, graph.links(batch.node), class) then
      node_batches.set_class_state(d, batch, class, true)
    end
  end
  if #to_create > 0 then
    local created = declarations.from_header("host//")
    created.class[class] = not graph.inherits(new, graph.links(created), class) or nil
    draft.edit(d, to_create, false, created)
  end
end

local function refuse_emptying(class, removed)
  refusal.raise("conflict", "this would take " .. class .. " from all " .. removed
    .. " hosts that declare it; if that is meant, add allow_empty=true",
    { retry_with = json.quote("allow_empty=true") })
end

-- A wrong or cut-off list looks just like a wish to remove what it lacks.
local function check_extent(class, listed, removed)
  local declaring = removed
  for _, batch in ipairs(listed) do
    if batch.node.kind == "host" and batch.node.class[class] then
      declaring = declaring + #batch.ids
    end
  end
  if removed > math.max(limits.UNFORCED_REMOVALS, declaring / 2) then
    refusal.raise("removes-most", "this would take " .. class .. " from " .. removed .. " of the "
      .. declaring .. " hosts that declare it; if that is meant, add force=true",
      { removed = json.integer(removed), declaring = json.integer(declaring),
        retry_with = json.quote("force=true") })
  end
end

-- class, settings.  member: distinct ids, if any.  replace: unlisted hosts lose their declaration.
-- unknown: "refuse", "skip" or "create".  allow_empty: a replacement may leave nobody.
-- force: it may remove most of the hosts.  remove, cancel: other ids, as for `remove_member`.
function edit_classes.set_members(d, request)
  local class, ids = request.class, request.member or {}
  local leaving, absent = node_batches.by_class(d, class, request.remove or {})
  if request.remove and #ids == 0 then
    require_class(d, class)
  end
  d.reply.is_new = tostring(not draft.set_class(d, class, request.settings))
  local listed, unknown = node_batches.by_class(d, class, ids)
  local skipped, to_create = {}, {}
  if request.unknown == "create" then
    to_create, unknown = unknown, {}
  end
  lists.extend(unknown, absent)
  if request.unknown == "refuse" and #unknown > 0 then
    refusal.raise("unknown-nodes", "unknown nodes: " .. lists.some(unknown, 20)
      .. "; to go on, add unknown=skip or unknown=create",
      { unknown = json.quote_list(unknown), retry_with = json.quote("unknown=skip") })
  end
  for _, batch in ipairs(listed) do
    if batch.node.class[class] == false then
      lists.extend(skipped, batch.ids)
    elseif batch.node.kind == "group" then
      node_batches.set_class_state(d, batch, class, true)
    end
  end
  local removed = 0
  if request.member and request.replace then
    removed = remove_unlisted_hosts(d, class, lists.as_set(ids))
  end
  if removed > 0 and not request.allow_empty then
    if #unknown + #skipped == #ids then
      refuse_emptying(class, removed)
    elseif not request.force then
      check_extent(class, listed, removed)
    end
    -- Listing only groups without hosts empties it too, which shows once the index is planned.
    function d.check_members(plan)
      local left = redis.call("SCARD", d.keys.members .. class) - #(plan.leave[class] or {})
      if left == 0 and not next(plan.join[class] or {}) then
        refuse_emptying(class, removed)
      end
    end
  end
  removed = removed + remove_listed(d, class, leaving, request.cancel)
  add_listed_hosts(d, class, listed, to_create)
  check_left(d, class, leaving, request.cancel)
  d.reply.added, d.reply.removed = json.integer(#d.edited_ids - removed), json.integer(removed)
  d.reply.skipped, d.reply.unknown = json.quote_list(lists.sort(skipped)), json.quote_list(unknown)
end

local function keys_naming(keys, class)
  return keys.declared .. class, keys.cancelled .. class, keys.parameterised .. class
end

-- class.  to: the class that takes its place, if any.
function edit_classes.delete_class(d, request)
  local class = request.class
  require_class(d, class)
  draft.set_class(d, class, false)
  local ids = redis.call("SUNION", keys_naming(d.keys, class))
  for _, batch in ipairs((node_batches.by_class(d, class, ids))) do
    node_batches.replace_class(d, batch, class, request.to)
  end
end

-- class, to.  settings: of the new class.  attribute: name -> settings.
function edit_classes.rename_class(d, request)
  local to = request.to
  if draft.set_class(d, to, request.settings)
    or redis.call("EXISTS", keys_naming(d.keys, to)) > 0 then
    refusal.raise("conflict", "there is already a class " .. json.quote(to))
  end
  edit_classes.delete_class(d, request)
  for name, given in pairs(request.attribute) do
    draft.set_attribute(d, name, given)
  end
end

return edit_classes
