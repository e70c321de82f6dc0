-- Operations on whole nodes. Each takes a draft and a request, and only edits the draft.
local declarations = require("declarations")
local draft = require("draft")
local fields = require("fields")
local json = require("json")
local lists = require("lists")
local node_batches = require("node_batches")
local refusal = require("refusal")

local edit_nodes = {}

local CLASS_STATES = { give = true, cancel = false }

local function without(matched, deleted)
  local kept = {}
  for _, group in ipairs(matched) do
    kept[#kept + 1] = not deleted[group] and group or nil
  end
  return kept
end

-- A host that only matches a group does not stand in the way of deleting it.
local function unmatch_hosts(d, groups, deleted)
  local hosts = {}
  for _, group in ipairs(groups) do
    for _, host in ipairs(redis.call("SMEMBERS", d.keys.children .. group)) do
      hosts[host] = d.edited[host] == nil or nil
    end
  end
  for _, batch in ipairs((node_batches.by_header(d, lists.keys(hosts)))) do
    local after = declarations.copy(batch.node)
    after.matched = without(after.matched, deleted)
    draft.edit(d, batch.ids, batch.node, after)
  end
end

-- Writing or removing a note says nothing of what a host is to be.
local function stays_unclassified(before, after)
  local notes, had_notes = 0, declarations.count(before) > 0
  for _, key in ipairs(fields.NOTES) do
    notes = notes + (after.field[key] and 1 or 0)
  end
  return after.kind == "host" and #after.parent == 0 and declarations.count(after) == notes
    and (had_notes or notes > 0)
end

local function put_node(d, id, before, after, may_change_match, deleted)
  after.kind = after.kind or (before and before.kind) or "host"
  if before and before.unclassified and not after.matched then -- A revert gives both itself.
    after.unclassified = stays_unclassified(before, after) or nil
  end
  after.matched = after.kind == "host" and (after.matched or before and before.matched) or {}
  after.matched = without(after.matched, deleted)
  local old_match = before and before.field.match or nil
  if not may_change_match and not declarations.same_value(old_match, after.field.match) then
    refusal.raise("invalid", "only a gateway can change a match, because Lua cannot evaluate it")
  end
  draft.edit(d, { id }, before, after)
end

-- A host that a revert brings back may have matched groups that have gone since.
local function vanished_matches(d, puts, ids)
  local matched, vanished, is_put = {}, {}, lists.as_set(ids)
  for _, node in ipairs(puts) do
    for _, group in ipairs(node.matched or {}) do
      matched[group] = not is_put[group] or nil
    end
  end
  for group in pairs(matched) do
    vanished[group] = redis.call("HEXISTS", d.keys.nodes, group) == 0 or nil
  end
  return vanished
end

-- The parents that the request names. One that had no children yet must still be read whole.
local function parents_named(request)
  local named = {}
  for _, section in ipairs({ request.put or {}, request.move or {} }) do
    for _, node in ipairs(section) do
      for _, links in ipairs({ node.parent, node.matched }) do
        for i = 1, #links do
          named[links[i]] = true
        end
      end
    end
  end
  return named
end

local function edit_batches(d, request, deleted)
  d.new_parents = (request.move or request.class_state) and parents_named(request)
  for _, move in ipairs(request.move or {}) do
    for _, batch in ipairs((node_batches.by_header(d, move.ids))) do
      local after = declarations.copy(batch.node)
      after.parent, after.matched = move.parent, without(move.matched, deleted)
      draft.edit(d, batch.ids, batch.node, after)
    end
  end
  for _, change in ipairs(request.class_state or {}) do
    for _, batch in ipairs((node_batches.by_class(d, change.class, change.ids))) do
      local matched = without(batch.node.matched, deleted)
      if change.to then
        node_batches.replace_class(d, batch, change.class, change.to, matched)
      else
        node_batches.set_class_state(d, batch, change.class, CLASS_STATES[change.state], matched)
      end
    end
  end
end

-- put: declarations, each with its `id`.  delete: ids, which `must_exist` or are passed over.
-- move: {ids, parent, matched}.  class_state: {ids, class, and state or to}.
-- rename: {from, to}, for the record.
-- revive: ids of hosts that get back the facts that they had when deleted.
-- retire: those of `delete` whose names stay taken.
-- is_restored: history is thrown away afterwards, so it need not tell what changed.
-- unlist: classes to take off the list, unless they are in use.
-- class, attribute: name -> settings.  force: `default` may go while hosts depend on it.
function edit_nodes.batch(d, request)
  d.force, d.renames, d.unlist = request.force, request.rename or {}, request.unlist or {}
  d.revive, d.retire, d.is_restored = request.revive, request.retire, request.is_restored
  local deleted, deleted_groups = lists.as_set(request.delete or {}), {}
  edit_batches(d, request, deleted)
  local ids = {}
  for i, node in ipairs(request.put or {}) do
    ids[i] = node.id
  end
  for group in pairs(d.revive and vanished_matches(d, request.put, ids) or {}) do
    deleted[group] = true
  end
  for i, before in ipairs(draft.load(d, ids)) do
    put_node(d, ids[i], before, request.put[i], request.may_change_match, deleted)
  end
  for i, before in ipairs(draft.load(d, request.delete or {})) do
    local id = request.delete[i]
    if before and before.field.match and not request.may_change_match then
      refusal.raise("invalid", id .. " has a match, which only a gateway can remove")
    elseif before then
      draft.edit(d, { id }, before, false)
      deleted_groups[#deleted_groups + 1] = before.kind == "group" and id or nil
    elseif request.must_exist then
      refusal.raise("not-found", "there is no node " .. json.quote(id))
    end
  end
  unmatch_hosts(d, deleted_groups, deleted)
  for class, given in pairs(request.class or {}) do
    draft.set_class(d, class, given)
  end
  for name, given in pairs(request.attribute or {}) do
    draft.set_attribute(d, name, given)
  end
end

return edit_nodes
