-- Turns a draft into a revision. Redis does not roll back, so `commit.check` does everything
-- that can refuse, and `commit.apply` only writes.
local access = require("access")
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local facts = require("facts")
local graph = require("graph")
local history = require("history")
local json = require("json")
local lists = require("lists")
local members = require("members")
local retired = require("retired")
local rules = require("rules")
local runs = require("runs")
local settings = require("settings")
local staged_conflicts = require("staged_conflicts")
local staged_draft = require("staged_draft")
local validate = require("validate")

local commit = {}

local function unlist_unused_classes(d)
  local keys, uses = d.keys, {}
  for _, class in ipairs(d.unlist) do
    uses[class] = redis.call("SCARD", keys.declared .. class)
      + redis.call("SCARD", keys.cancelled .. class)
      + redis.call("SCARD", keys.parameterised .. class)
  end
  local function count(part, nodes)
    for _, section in ipairs(part and { part.class, part.parameter } or {}) do
      for class in pairs(section) do
        uses[class] = uses[class] and uses[class] + nodes
      end
    end
  end
  for _, edit in ipairs(next(uses) and d.edits or {}) do
    count(edit.gone, -#edit.ids)
    count(edit.come, #edit.ids)
  end
  for _, class in ipairs(d.unlist) do
    draft.set_class(d, class, uses[class] > 0 and settings.DEFAULTS)
  end
end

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

local function add_changes(changes, id_key, names, before, after, is_retired)
  for i = 1, #names do
    local mark = is_retired and is_retired[names[i]] and ',"retired":true' or ""
    changes[#changes + 1] = '{"' .. id_key .. '":' .. json.quote(names[i]) .. mark
      .. ',"before":' .. (before or "null") .. ',"after":' .. (after or "null") .. "}"
  end
end

local function encode_changes(d)
  local changes = {}
  for _, edit in ipairs(d.edits) do
    add_changes(changes, "node_id", edit.ids,
      edit.gone and declarations.encode(edit.gone), edit.come and declarations.encode(edit.come),
      d.retired)
  end
  for _, change in ipairs(d.class_changes) do
    add_changes(changes, "class_id", { change.name }, change.before, change.after)
  end
  for _, change in ipairs(d.attribute_changes) do
    add_changes(changes, "attribute_id", { change.name }, change.before, change.after)
  end
  for _, rename in ipairs(#changes > 0 and d.renames or {}) do
    changes[#changes + 1] = '{"renamed":true,"before":' .. json.quote(rename.from) .. ',"after":'
      .. json.quote(rename.to) .. "}"
  end
  staged_draft.encode(d, changes)
  return #changes > 0 and "[" .. table.concat(changes, ",") .. "]"
end

-- Gives {change, members}; `change` is false when the draft changes nothing.
function commit.check(d)
  local new = draft.graph(d)
  retired.check(d)
  validate.draft(d, new)
  unlist_unused_classes(d)
  list_new_classes(d)
  staged_conflicts.resolve(d)
  local plan = members.plan(d, new)
  if d.check_members then
    d.check_members(plan)
  end
  return { members = plan, change = d.is_restored and "[]" or encode_changes(d) }
end

-- Notes in `sets` (key -> ids) each reverse index that holds `ids` for the sake of `part`,
-- which is a difference or all of `node`. Tells whether that includes the header.
local function note_indexes(keys, ids, node, part, sets, linked)
  for class, given in pairs(part.class) do
    lists.append_all(sets, (given and keys.declared or keys.cancelled) .. class, ids)
  end
  for class in pairs(part.parameter) do
    lists.append_all(sets, keys.parameterised .. class, ids)
  end
  if part.kind or part.parent or part.matched then
    local prefix = node.kind == "host" and keys.children or keys.subgroups
    for _, parent in ipairs(graph.links(node)) do
      lists.append_all(sets, prefix .. parent, ids)
      linked[parent] = true
    end
    return true
  end
end

local function add_fields(fields, ids, value)
  local count = #fields
  for i = 1, #ids do
    fields[count + 2 * i - 1], fields[count + 2 * i] = ids[i], value
  end
end

local function store_nodes(d, tag)
  local keys = d.keys
  local removals, additions, linked, headers, versions, deleted = {}, {}, {}, {}, {}, {}
  for _, edit in ipairs(d.edits) do
    local ids = edit.ids
    declarations.store(keys, ids, edit.gone, edit.come)
    if edit.before then
      note_indexes(keys, ids, edit.before, edit.gone, removals, linked)
    end
    if edit.after then
      if note_indexes(keys, ids, edit.after, edit.come, additions, linked)
        or edit.come.unclassified or edit.gone.unclassified then
        add_fields(headers, ids, declarations.header(edit.after))
      end
      add_fields(versions, ids, tag)
    else
      lists.extend(deleted, ids)
    end
  end
  bulk.write("HSET", keys.nodes, headers)
  bulk.write("HSET", keys.versions, versions)
  bulk.write("HDEL", keys.nodes, deleted)
  bulk.write("HDEL", keys.versions, deleted)
  bulk.write_each("SREM", removals)
  bulk.write_each("SADD", additions)
  linked[graph.PARENTLESS] = nil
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
  staged_draft.store(d)
  members.store(d.keys, checked.members)
  retired.follow(d, revision, note)
  access.follow(d, note)
  facts.follow(d)
  runs.follow(d)
  rules.follow(d, revision)
  history.publish(d.keys, revision, tag, d.edited_ids)
  return revision, tag
end

return commit
