-- The reached hosts whose classes a draft may change. lua/members.lua plans these apart from the
-- others, because each is resolved with the edits of the changes that have reached it.
local bulk = require("bulk")
local declarations = require("declarations")
local draft = require("draft")
local graph = require("graph")
local lists = require("lists")
local staged = require("staged")
local staged_draft = require("staged_draft")

local staged_members = {}

local STEPS_PER_HOST = 3

-- Whether the draft may change the classes that any node passes on.
local function changes_inherited_classes(d)
  for _, edit in ipairs(d.edits) do
    local id, gone, come = edit.ids[1], edit.gone, edit.come
    if #edit.ids == 1 -- A node with children is always edited alone.
      and (not (gone and come) or come.kind or come.parent or come.matched
        or next(gone.class) or next(come.class))
      and (id == graph.DEFAULT or d.staged_parents[id]
        or redis.call("SISMEMBER", d.keys.parents, id) == 1) then
      return true
    end
  end
end

local function reached_hosts(d)
  local hosts, takes_all = {}, changes_inherited_classes(d)
  for _, change in ipairs(d.staged) do
    local key = d.keys.reached .. change.id
    for host in pairs(change.reached) do
      hosts[host] = true
    end
    if takes_all then
      for _, host in ipairs(redis.call("SMEMBERS", key)) do
        hosts[host] = true
      end
    else
      for i, is_reached in ipairs(bulk.read("SMISMEMBER", key, d.edited_ids)) do
        hosts[d.edited_ids[i]] = hosts[d.edited_ids[i]] or is_reached == 1 or nil
      end
    end
  end
  return hosts
end

-- Splits each of `batches` into hosts that stand alike to `change`, before and after the draft.
-- A batch's `old` and `new` list the changes that have reached its hosts, and `own` their edits.
local function split(d, batches, change)
  local parts = {}
  for _, batch in ipairs(batches) do
    local marks = bulk.read("SMISMEMBER", d.keys.reached .. change.id, batch.ids)
    local texts = bulk.read("HMGET", d.keys.staged_edits .. change.id, batch.ids)
    local alike = {}
    for i, id in ipairs(batch.ids) do
      local was, old_text = marks[i] == 1, texts[i]
      local is, new_text = change.reached[id], change.edits[id]
      if is == nil then
        is = was
      end
      if new_text == nil then
        new_text = old_text
      end
      local key = (was and "+" or "-") .. (is and "+" or "-") .. (old_text or "") .. "\n"
        .. (new_text or "")
      local part = alike[key]
      if not part then
        part = {
          ids = {}, edit = batch.edit, header = batch.header,
          old = lists.extend({ unpack(batch.old) }, { was and change or nil }),
          new = lists.extend({ unpack(batch.new) }, { is and change or nil }),
          own = lists.extend({ unpack(batch.own) }, { old_text or new_text or nil }),
        }
        alike[key], parts[#parts + 1] = part, part
      end
      part.ids[#part.ids + 1] = id
    end
  end
  return parts
end

local function batches_of(d, hosts)
  local batches, by_source, edit_of, unedited = {}, {}, {}, {}
  for _, edit in ipairs(d.edits) do
    for _, id in ipairs(edit.ids) do
      edit_of[id] = edit
    end
  end
  local function add(id, edit, header)
    local batch = by_source[edit or header]
    if not batch then
      batch = { ids = {}, edit = edit, header = header, old = {}, new = {}, own = {} }
      by_source[edit or header], batches[#batches + 1] = batch, batch
    end
    batch.ids[#batch.ids + 1] = id
  end
  for id in pairs(hosts) do
    if edit_of[id] then
      add(id, edit_of[id])
    else
      unedited[#unedited + 1] = id
    end
  end
  for i, header in ipairs(bulk.read("HMGET", d.keys.nodes, unedited)) do
    if header then -- `kvclass check` reports a mark without a host.
      add(unedited[i], nil, header)
    end
  end
  for _, change in ipairs(d.staged) do
    batches = split(d, batches, change)
  end
  return batches
end

-- The hosts' declarations before and after the draft. Where they were read only in part, their
-- staged edits tell their state of the classes in those.
local function declared(d, batch)
  local before = batch.header and declarations.from_header(batch.header) or batch.edit.before
  local after = batch.header and before or batch.edit.after
  if not (batch.header or before and before.known) then
    return before, after
  end
  local known = lists.as_set(lists.keys(before.known or {}))
  before, after = declarations.copy(before), declarations.copy(after)
  for _, text in ipairs(batch.own) do
    local edit = staged_draft.decode(d, text)
    for _, side in pairs(edit) do
      for class in pairs(side.class) do
        if not known[class] then
          local state = edit.before.class[class]
          known[class], before.class[class], after.class[class] = true, state, state
        end
      end
    end
  end
  return before, after, known
end

-- Gives a function from the changes that have reached a host to the fleet as that host sees it.
local function graphs_over(d, g, read_edit)
  local graphs = {}
  return function(changes)
    local key = ""
    for _, change in ipairs(changes) do
      key = key .. " " .. change.id
    end
    graphs[key] = graphs[key] or staged.graph(g, changes, function(change, id)
      return read_edit(d, change, id)
    end)
    return graphs[key]
  end
end

-- Gives the hosts as a set, and as edits {ids, before, after} between the graphs `old` and `new`.
function staged_members.edits(d, new)
  if #d.staged == 0 then
    return {}, {}
  end
  local hosts, edits = reached_hosts(d), {}
  local old_graph = graphs_over(d, d.old, staged_draft.old_edit)
  local new_graph = graphs_over(d, new, staged_draft.new_edit)
  for i, batch in ipairs(next(hosts) and batches_of(d, hosts) or {}) do
    draft.spend(d, STEPS_PER_HOST * #batch.ids)
    local before, after, known = declared(d, batch)
    local edit = { ids = batch.ids, old = old_graph(batch.old), new = new_graph(batch.new) }
    edit.before = before and graph.overlay(edit.old, batch.ids[1], before)
    edit.after = after and graph.overlay(edit.new, batch.ids[1], after)
    if known then
      edit.before.known = known
    end
    edits[i] = edit
  end
  return hosts, edits
end

return staged_members
