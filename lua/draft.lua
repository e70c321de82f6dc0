-- A write in the making. Operations put their edits here, and nothing reaches Redis until
-- lua/commit.lua has checked the whole.
local bulk = require("bulk")
local declarations = require("declarations")
local graph = require("graph")
local limits = require("limits")
local lists = require("lists")
local refusal = require("refusal")
local settings = require("settings")
local staged_draft = require("staged_draft")

local draft = {}

-- What things cost, in steps of about one change to a class index.
local STEPS_PER_EDIT, STEPS_PER_LOAD, STEPS_PER_DECLARATION, STEPS_PER_ANCESTOR = 25, 15, 4, 25
local COMPARED_BYTES_PER_STEP = 3

local function load_ancestor(keys, id, header)
  return declarations.load_classes(keys, id, declarations.from_header(header))
end

function draft.spend(d, steps)
  d.steps = d.steps + steps
  if d.steps > limits.WRITE_STEPS then
    refusal.raise("too-large", "this write is too large for one atomic call: it is over the limit"
      .. " of " .. limits.WRITE_STEPS .. " steps. Split it: fewer documents or members at a time,"
      .. " or a few classes at a time on a group with many hosts")
  end
end

local function metered(d, g)
  function g.on_view(view)
    local size = 0
    for _ in pairs(view) do
      size = size + 1
    end
    draft.spend(d, STEPS_PER_ANCESTOR + size / 4)
  end
  return g
end

function draft.new(keys)
  local d = {
    keys = keys,
    edits = {}, -- {ids, before, after, gone, come}; before or after is false for no node
    edited = {}, -- id -> after
    edited_ids = {},
    class_changes = {}, attribute_changes = {}, -- {name, before, after}
    renames = {}, -- {from, to}
    retired = {}, -- id -> true, for a host that it retires or reinstates
    unlist = {}, -- classes to take off the list, unless a node still names them
    steps = 0,
    reply = {}, -- member of the reply -> JSON text
  }
  d.old = metered(d, graph.stored(keys, load_ancestor))
  staged_draft.load(d)
  return d
end

-- The fleet with the edits made so far.
function draft.graph(d)
  return metered(d, graph.edited(d.old, d.edited))
end

-- Adds the same edit of each of `ids`. For nodes without children, `before` and `after` may
-- both leave out declarations that the write does not bear on, and so fit many nodes at once.
-- Then `before.known` is the set of classes whose state it does have.
function draft.edit(d, ids, before, after)
  local gone, come = before, after
  if before and after then
    gone, come = declarations.difference(before, after)
    draft.spend(d, gone and declarations.bytes(gone) / COMPARED_BYTES_PER_STEP or 0)
  end
  local size = 1 + declarations.count(after or before)
  draft.spend(d, STEPS_PER_EDIT + STEPS_PER_DECLARATION * size * #ids)
  if gone or come then
    d.edits[#d.edits + 1] = { ids = ids, before = before, after = after, gone = gone, come = come }
    for i = 1, #ids do
      d.edited[ids[i]] = after
    end
    lists.extend(d.edited_ids, ids)
  end
end

-- The whole declarations of each of `ids`, or false.
function draft.load(d, ids)
  local nodes = bulk.read("HMGET", d.keys.nodes, ids)
  for i = 1, #ids do
    if nodes[i] then
      nodes[i] = declarations.load(d.keys, ids[i], nodes[i])
      draft.spend(d, STEPS_PER_LOAD + declarations.count(nodes[i]))
    end
  end
  return nodes
end

local function edit_record(changes, name, before, after)
  if before ~= after then
    changes[#changes + 1] = { name = name, before = before, after = after }
  end
end

-- `given` maps a setting to its JSON text, or is false to take the class off the list.
function draft.set_class(d, class, given)
  local before = redis.call("HGET", d.keys.class_settings, class)
  edit_record(d.class_changes, class, before, given and settings.updated(before, given))
  draft.spend(d, STEPS_PER_EDIT)
  return before
end

function draft.set_attribute(d, name, given)
  local before = redis.call("HGET", d.keys.attribute_settings, name)
  local after = settings.updated(before, given)
  edit_record(d.attribute_changes, name, before, after ~= "{}" and after)
end

return draft
