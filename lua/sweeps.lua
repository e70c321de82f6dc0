-- When the children of some parents all go the same way on a class, one of Redis's set commands
-- moves them, and Lua never sees their names. The few that may not follow are held as they are.
local bulk = require("bulk")
local draft = require("draft")
local graph = require("graph")
local lists = require("lists")

local sweeps = {}

local STEPS_PER_PARENT, STEPS_PER_DOUBT = 10, 3
-- A union is slower for each host once it outgrows the processor's caches: those count twice.
local QUICK_UNION = 100000

-- Whether the parents whose word on the class changes now give it, and those parents.
-- Gives nothing when they go different ways.
local function turning(d, new, parents, class)
  local joins, turned = nil, {}
  for _, parent in ipairs(parents) do
    local word = graph.class_view(new, parent)[class]
    if word ~= graph.class_view(d.old, parent)[class] then
      if joins ~= nil and joins ~= (word == true) then
        return
      end
      joins, turned[#turned + 1] = word == true, parent
    end
  end
  return joins, turned
end

-- The parents that will have `word` on the class. Each is among `changed`, or had it before,
-- and so lies under one of `sources`, the key of the nodes that say it themselves.
local function parents_saying(d, new, changed, class, word, sources)
  local candidates, visited = lists.as_set(changed), {}
  local function visit(id)
    if not visited[id] and graph.node(d.old, id) and graph.class_view(d.old, id)[class] == word then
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
  local saying = {}
  for id in pairs(candidates) do
    if graph.node(new, id) and graph.class_view(new, id)[class] == word then
      saying[#saying + 1] = id
    end
  end
  return saying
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

local function hold(sweep, names)
  for i, is_member in ipairs(bulk.read("SMISMEMBER", sweep.key, names)) do
    if (is_member == 1) ~= sweep.joins then
      sweep.put_back[#sweep.put_back + 1] = names[i]
    end
  end
end

-- Gives a sweep, or nothing where going host by host is cheaper. It leaves out the edited nodes,
-- those with a contrary word of their own, and the children of `dissenters`: parents with the
-- contrary word, where the order of a host's parents decides.
function sweeps.plan(d, new, parents, class)
  local joins, turned = turning(d, new, parents, class)
  if joins == nil then
    return
  end
  local key = d.keys.members .. class
  local contrary = (joins and d.keys.cancelled or d.keys.declared) .. class
  local children, reached = children_of(d, turned)
  local held = redis.call("SCARD", contrary) + #d.edited_ids
  -- A union builds the set anew, which does not pay for a few hosts in a large class.
  local copied = joins and redis.call("SCARD", key) or 0
  local to_spare = 2 * reached - copied - held
  if to_spare < 0 or #children > bulk.CHUNK then
    return
  end
  local dissenters = parents_saying(d, new, parents, class, not joins, contrary)
  local doubtful, doubts = children_of(d, dissenters)
  if STEPS_PER_DOUBT * doubts > to_spare then
    return
  end
  local slow = joins and math.max(0, reached + copied - QUICK_UNION) or 0
  draft.spend(d, reached + copied + slow + held + doubts)
  local sweep = { key = key, joins = joins, children = children, dissenters = dissenters }
  sweep.put_back = {}
  hold(sweep, d.edited_ids)
  hold(sweep, redis.call("SMEMBERS", contrary))
  for _, hosts in ipairs(doubtful) do
    hold(sweep, redis.call("SMEMBERS", hosts))
  end
  return sweep
end

function sweeps.store(sweep)
  if sweep.joins then
    redis.call("SUNIONSTORE", sweep.key, sweep.key, unpack(sweep.children))
    bulk.write("SREM", sweep.key, sweep.put_back)
  else -- Every host that can still have the class is among those held.
    redis.call("UNLINK", sweep.key)
    bulk.write("SADD", sweep.key, sweep.put_back)
  end
end

return sweeps
