-- Turns a draft into a revision. Redis does not roll back, so `commit.check` does everything
-- that can refuse, and `commit.apply` only writes.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")
local history = require("history")
local json = require("json")
local lists = require("lists")
local members = require("members")
local settings = require("settings")
local validate = require("validate")

local commit = {}

local function list_new_classes(d)
  local named = {}
  for _, edit in ipairs(d.edits) do
    if edit.come then
      for class in pairs(edit.come.class) do
        named[class] = true
      end
      for class in pairs(edit.come.parameter) do
        named[class] = true
      end
    end
  end
  for _, change in ipairs(d.class_changes) do
    named[change.name] = nil
  end
  local classes = lists.sorted_keys(named)
  for i, record in ipairs(bulk.read("HMGET", d.keys.class_settings, classes)) do
    if not record then
      draft.set_class(d, classes[i], {})
    end
  end
end

local function encode_change(id_key, name, before, after)
  return '{"' .. id_key .. '":' .. json.quote(name) .. ',"before":' .. (before or "null")
    .. ',"after":' .. (after or "null") .. "}"
end

local function encode_changes(d)
  local changes = {}
  for i, edit in ipairs(d.edits) do
    changes[i] = encode_change("node_id", edit.id,
      edit.gone and declarations.encode(edit.gone), edit.come and declarations.encode(edit.come))
  end
  for _, change in ipairs(d.class_changes) do
    changes[#changes + 1] = encode_change("class_id", change.name, change.before, change.after)
  end
  for _, change in ipairs(d.attribute_changes) do
    changes[#changes + 1] = encode_change("attribute_id", change.name, change.before, change.after)
  end
  return #changes > 0 and "[" .. table.concat(changes, ",") .. "]"
end

-- Gives {change, members}; `change` is false when the draft changes nothing.
function commit.check(d)
  local new = draft.graph(d)
  validate.draft(d, new)
  list_new_classes(d)
  return { members = members.plan(d, new), change = encode_changes(d) }
end

-- Notes in `sets` (key -> ids) each reverse index that holds `id` for the sake of `part`,
-- which is a difference or all of `node`.
local function note_indexes(keys, id, node, part, sets, linked)
  for class, given in pairs(part.class) do
    lists.append(sets, (given and keys.declared or keys.cancelled) .. class, id)
  end
  for class in pairs(part.parameter) do
    lists.append(sets, keys.parameterised .. class, id)
  end
  if part.kind or part.parent or part.matched then
    local prefix = node.kind == "host" and keys.children or keys.subgroups
    for _, parent in ipairs(graph.links(node)) do
      lists.append(sets, prefix .. parent, id)
      linked[parent] = true
    end
    return true
  end
end

local function store_nodes(d, tag)
  local keys = d.keys
  local removals, additions, linked, outlines, versions, deleted = {}, {}, {}, {}, {}, {}
  for _, edit in ipairs(d.edits) do
    local id = edit.id
    declarations.store(keys, id, edit.gone, edit.come)
    if edit.before then
      note_indexes(keys, id, edit.before, edit.gone, removals, linked)
    end
    if edit.after then
      if note_indexes(keys, id, edit.after, edit.come, additions, linked) then
        outlines[#outlines + 1] = id
        outlines[#outlines + 1] = declarations.outline(edit.after)
      end
      versions[#versions + 1] = id
      versions[#versions + 1] = tag
    else
      deleted[#deleted + 1] = id
    end
  end
  bulk.write("HSET", keys.nodes, outlines)
  bulk.write("HSET", keys.versions, versions)
  bulk.write("HDEL", keys.nodes, deleted)
  bulk.write("HDEL", keys.versions, deleted)
  bulk.write_each("SREM", removals)
  bulk.write_each("SADD", additions)
  linked[graph.ORPHANAGE] = nil
  for parent in pairs(linked) do
    local has_children = redis.call("EXISTS", keys.children .. parent, keys.subgroups .. parent) > 0
    redis.call(has_children and "SADD" or "SREM", keys.parents, parent)
  end
end

-- Gives the new revision and its tag.
function commit.apply(d, checked, head, note)
  local revision, tag = history.append(d.keys, head, note, checked.change)
  store_nodes(d, tag)
  settings.store(d.keys, d.class_changes, d.attribute_changes)
  members.store(d.keys, checked.members)
  local ids = {}
  for i, edit in ipairs(d.edits) do
    ids[i] = edit.id
  end
  history.publish(d.keys, revision, tag, ids)
  return revision, tag
end

return commit
