-- Works out how a draft changes the reverse class index, without resolving every descendant:
-- only the classes that changed are followed down, and hosts with the same parents go together.
-- Where nearly all go the same way, lua/bulk_membership.lua takes the bulk.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")
local lists = require("lists")
local new_members = require("new_members")
local staged_members = require("staged_members")
local bulk_membership = require("bulk_membership")

local members = {}

local NO_CLASSES = {}
local STEPS_PER_DESCENDANT, STEPS_PER_CLASS_SEEN = 2, 0.25

-- Adds to `changed` the classes on which the two views differ. Tells whether there are any.
local function compare_views(old, new, changed)
  local differs = false
  for class, state in pairs(old) do
    if new[class] ~= state then
      changed[class], differs = true, true
    end
  end
  for class in pairs(new) do
    if old[class] == nil then
      changed[class], differs = true, true
    end
  end
  return differs
end

-- The parents whose classes change, and those classes.
local function changed_parents(d, new)
  local parents, classes, visited = {}, {}, {}
  local function visit(id)
    if visited[id] or not graph.node(new, id) then
      return
    end
    visited[id] = true
    if compare_views(graph.class_view(d.old, id), graph.class_view(new, id), classes) then
      parents[#parents + 1] = id
      for _, branch in ipairs(graph.branches(d.keys, id)) do
        visit(branch)
      end
    end
  end
  local ids = {}
  for _, edit in ipairs(d.edits) do
    if edit.before and #edit.ids == 1 then -- A node with children is always edited alone.
      ids[#ids + 1] = edit.ids[1]
    end
  end
  for i, has_children in ipairs(bulk.read("SMISMEMBER", d.keys.parents, ids)) do
    if has_children == 1 then
      visit(ids[i])
    end
  end
  if d.edited[graph.DEFAULT] ~= nil then
    visit(graph.PARENTLESS)
  end
  return parents, lists.keys(classes)
end

-- The hosts under `parents` that are neither edited nor reached: header -> their names.
local function hosts_by_header(d, parents)
  local hosts, count, seen = {}, 0, {}
  for _, parent in ipairs(parents) do
    local children = redis.call("SMEMBERS", d.keys.children .. parent)
    draft.spend(d, STEPS_PER_DESCENDANT * #children)
    for i = 1, #children do
      local host = children[i]
      if not seen[host] and d.edited[host] == nil and not d.reached[host] then
        seen[host], count = true, count + 1
        hosts[count] = host
      end
    end
  end
  local by_header = {}
  for i, header in ipairs(bulk.read("HMGET", d.keys.nodes, hosts)) do
    lists.append(by_header, header, hosts[i])
  end
  return by_header
end

-- A host's own declaration beats what it inherits, so those in `key_prefix .. class` are taken out.
local function drop_overriding(hosts_by_class, key_prefix)
  for class, hosts in pairs(hosts_by_class) do
    local key = key_prefix .. class
    local size, kept = redis.call("SCARD", key), {}
    if size > #hosts then
      for i, overrides in ipairs(bulk.read("SMISMEMBER", key, hosts)) do
        kept[#kept + 1] = overrides == 0 and hosts[i] or nil
      end
      hosts_by_class[class] = kept
    elseif size > 0 then
      local overrides, count = lists.as_set(redis.call("SMEMBERS", key)), 0
      for i = 1, #hosts do
        if not overrides[hosts[i]] then
          count = count + 1
          kept[count] = hosts[i]
        end
      end
      hosts_by_class[class] = kept
    end
  end
end

local function plan_descendants(d, new, parents, classes, plan)
  for header, hosts in pairs(hosts_by_header(d, parents)) do
    local links = graph.links(declarations.from_header(header))
    draft.spend(d, 4 + #classes * #links / 4)
    for _, class in ipairs(classes) do
      local is_in = graph.inherits(new, links, class)
      if is_in ~= graph.inherits(d.old, links, class) then
        draft.spend(d, #hosts)
        lists.append_all(is_in and plan.join or plan.leave, class, hosts)
      end
    end
  end
end

-- Gives the bulk updates, and adds to `plan` the hosts that they leave.
local function plan_inheritance(d, new, parents, classes, plan)
  local planned, remaining = {}, {}
  local apart = next(d.reached) and lists.extend(lists.keys(d.reached), d.edited_ids)
    or d.edited_ids
  for _, class in ipairs(classes) do
    -- `check_members` counts the hosts that a plan names, and a bulk update names none.
    local update = not d.check_members and bulk_membership.plan(d, new, parents, class, apart)
    if update then
      planned[#planned + 1] = update
      plan_descendants(d, new, update.opposing, { class }, plan)
    else
      remaining[#remaining + 1] = class
    end
  end
  if #remaining > 0 then
    plan_descendants(d, new, parents, remaining, plan)
  end
  return planned
end

-- Where the hosts' own state of the class was not read, the change is only what they inherit.
local function record(plans, edit, class, joins)
  local known = edit.before and edit.before.known
  local plan = known and not known[class] and plans.inherited or plans.certain
  lists.append_all(joins and plan.join or plan.leave, class, edit.ids)
end

local function is_member(g, node, class)
  local state = node.class[class]
  if state == nil then
    return (graph.inherits(g, graph.links(node), class))
  end
  return state
end

-- A host that stays where it is can change only in `classes` and in its own edited ones.
local function plan_in_place(d, old, new, edit, classes, plans)
  local candidates = lists.as_set(classes)
  compare_views(edit.before.class, edit.after.class, candidates)
  draft.spend(d, #classes)
  for class in pairs(candidates) do
    local is_in = is_member(new, edit.after, class)
    if is_in ~= is_member(old, edit.before, class) then
      draft.spend(d, #edit.ids)
      record(plans, edit, class, is_in)
    end
  end
end

local function host_classes(g, node)
  if node and node.kind == "host" then
    return graph.lay_classes(g, graph.links(node), node)
  end
  return NO_CLASSES
end

local function plan_moved(d, old, new, edit, plans)
  local before, after = host_classes(old, edit.before), host_classes(new, edit.after)
  local steps = 0
  for class, is_in in pairs(after) do
    steps = steps + STEPS_PER_CLASS_SEEN
    if is_in and not before[class] then
      steps = steps + #edit.ids
      record(plans, edit, class, true)
    end
  end
  for class, was_in in pairs(before) do
    steps = steps + STEPS_PER_CLASS_SEEN
    if was_in and not after[class] then
      steps = steps + #edit.ids
      record(plans, edit, class, false)
    end
  end
  draft.spend(d, steps)
end

-- The classes on which the views of `parent` differ between the graphs of a reached host.
local function changed_classes(edit, parent, known)
  local old, new = graph.class_view(edit.old, parent), graph.class_view(edit.new, parent)
  known[old] = known[old] or {}
  if not known[old][new] then
    local changed = {}
    compare_views(old, new, changed)
    known[old][new] = lists.keys(changed)
  end
  return known[old][new]
end

local function plan_reached(d, edits, plans)
  local known = {}
  for _, edit in ipairs(edits) do
    local before, after = edit.before, edit.after
    if before and after and declarations.header(before) == declarations.header(after) then
      local classes = {}
      for _, parent in ipairs(after.kind == "host" and graph.links(after) or {}) do
        lists.extend(classes, changed_classes(edit, parent, known))
      end
      plan_in_place(d, edit.old, edit.new, edit, classes, plans)
    else
      plan_moved(d, edit.old, edit.new, edit, plans)
    end
  end
end

local function without_reached(d, edit)
  if not next(d.reached) then
    return edit
  end
  local ids = {}
  for _, id in ipairs(edit.ids) do
    ids[#ids + 1] = not d.reached[id] and id or nil
  end
  return { ids = ids, before = edit.before, after = edit.after }
end

-- Gives {bulk, join, leave}. The last two map a class to hosts.
function members.plan(d, new)
  local plan, inherited = { join = {}, leave = {} }, { join = {}, leave = {} }
  local plans = { certain = plan, inherited = inherited }
  local reached_edits
  d.reached, reached_edits = staged_members.edits(d, new)
  plan_reached(d, reached_edits, plans)
  local parents, classes = changed_parents(d, new)
  plan.bulk = plan_inheritance(d, new, parents, classes, inherited)
  local arrivals = new_members.begin(new, plan.join)
  for _, edit in ipairs(d.edits) do
    local come = edit.come
    if not come or come.kind or come.parent or come.matched then
      local rest = without_reached(d, edit)
      if not new_members.add(arrivals, rest) then
        plan_moved(d, d.old, new, rest, plans)
      end
    elseif edit.after.kind == "host" then
      plan_in_place(d, d.old, new, without_reached(d, edit), classes, plans)
    end
  end
  new_members.finish(d, arrivals, 1 + STEPS_PER_CLASS_SEEN)
  drop_overriding(inherited.join, d.keys.cancelled)
  drop_overriding(inherited.leave, d.keys.declared)
  for direction, hosts_by_class in pairs(inherited) do
    for class, hosts in pairs(hosts_by_class) do
      plan[direction][class] = lists.extend(hosts, plan[direction][class] or {})
    end
  end
  return plan
end

function members.store(keys, plan)
  for _, update in ipairs(plan.bulk) do
    bulk_membership.store(update)
  end
  for class, hosts in pairs(plan.leave) do
    bulk.write("SREM", keys.members .. class, hosts)
  end
  for class, hosts in pairs(plan.join) do
    bulk.write("SADD", keys.members .. class, hosts)
  end
end

return members
