-- When the children of some parents all go the same way on a class, one of Redis's set commands
-- moves them, and Lua never sees their names. The few that may not follow are held as they are.
local bulk = require("bulk")
local draft = require("draft")
local graph = require("graph")
local lists = require("lists")

local bulk_membership = {}

local STEPS_PER_PARENT, STEPS_PER_MIXED_HOST = 10, 3
-- A union is slower for each host once it outgrows the processor's caches: those count twice.
local QUICK_UNION = 100000

-- Whether the parents whose state of the class changes now give it, and those parents.
-- Gives nothing when they go different ways.
local function changing_parents(d, new, parents, class)
  local joins, changing = nil, {}
  for _, parent in ipairs(parents) do
    local state = graph.class_view(new, parent)[class]
    if state ~= graph.class_view(d.old, parent)[class] then
      if joins ~= nil and joins ~= (state == true) then
        return
      end
      joins, changing[#changing + 1] = state == true, parent
    end
  end
  return joins, changing
end

-- The parents that will have `state` for the class. Each is among `changed`, or had it before,
-- and so lies under one of `sources`, the key of the nodes that declare it themselves.
local function parents_in_state(d, new, changed, class, state, sources)
  local candidates, visited = lists.as_set(changed), {}
  local function visit(id)
    if not visited[id] and graph.node(d.old, id)
      and graph.class_view(d.old, id)[class] == state then
      visited[id], candidates[id] = true, true
      draft.spend(d, STEPS_PER_PARENT)
      for _, branch in ipairs(graph.branches(d.keys, id)) do
        visit(branch)
      end
    end
  end
  for _, id in ipairs(redis.call("SINTER", sources, d.keys.parents)) do
    visit(id)
  end
  visit(graph.DEFAULT)
  local found = {}
  for id in pairs(candidates) do
    if graph.node(new, id) and graph.class_view(new, id)[class] == state then
      found[#found + 1] = id
    end
  end
  return found
end

-- The keys of those parents' hosts that have any, and their sizes together.
local function children_of(d, parents)
  local keys, total = {}, 0
  draft.spend(d, #parents)
  for _, parent in ipairs(parents) do
    local size = redis.call("SCARD", d.keys.children .. parent)
    if size > 0 then
      keys[#keys + 1], total = d.keys.children .. parent, total + size
    end
  end
  return keys, total
end

local function hold(update, names)
  for i, is_member in ipairs(bulk.read("SMISMEMBER", update.key, names)) do
    if (is_member == 1) ~= update.joins then
      update.put_back[#update.put_back + 1] = names[i]
    end
  end
end

-- Gives an update, or nothing where going host by host is cheaper. It leaves out the nodes `apart`,
-- those with a contrary declaration, and the children of `opposing`: parents with the
-- contrary state, where the order of a host's parents decides.
function bulk_membership.plan(d, new, parents, class, apart)
  local joins, changing = changing_parents(d, new, parents, class)
  if joins == nil then
    return
  end
  local key = d.keys.members .. class
  local contrary = (joins and d.keys.cancelled or d.keys.declared) .. class
  local children, reached = children_of(d, changing)
  local held = redis.call("SCARD", contrary) + #apart
  -- A union builds the set anew, which does not pay for a few hosts in a large class.
  local copied = joins and redis.call("SCARD", key) or 0
  local to_spare = 2 * reached - copied - held
  if to_spare < 0 or #children > bulk.CHUNK then
    return
  end
  local opposing = parents_in_state(d, new, parents, class, not joins, contrary)
  local mixed, mixed_count = children_of(d, opposing)
  if STEPS_PER_MIXED_HOST * mixed_count > to_spare then
    return
  end
  local slow = joins and math.max(0, reached + copied - QUICK_UNION) or 0
  draft.spend(d, reached + copied + slow + held + mixed_count)
  local update = { key = key, joins = joins, children = children, opposing = opposing }
  update.put_back = {}
  hold(update, apart)
  hold(update, redis.call("SMEMBERS", contrary))
  for _, hosts in ipairs(mixed) do
    hold(update, redis.call("SMEMBERS", hosts))
  end
  return update
end

function bulk_membership.store(update)
  if update.joins then
    redis.call("SUNIONSTORE", update.key, update.key, unpack(update.children))
    bulk.write("SREM", update.key, update.put_back)
  else -- Every host that can still have the class is among those held.
    redis.call("UNLINK", update.key)
    bulk.write("SADD", update.key, update.put_back)
  end
end

return bulk_membership
