-- Operations on staged changes. Each takes a draft and a request that names the `change`.
local bulk = require("bulk")
local commit = require("commit")
local declarations = require("declarations")
local draft = require("draft")
local json = require("json")
local lists = require("lists")
local node_batches = require("node_batches")
local refusal = require("refusal")
local staged_conflicts = require("staged_conflicts")
local staged_draft = require("staged_draft")

local edit_staged = {}

local function require_change(d, id)
  return staged_draft.find(d, id)
    or refusal.raise("not-found", "there is no staged change " .. json.quote(id))
end

-- Makes staged edits ordinary ones. An edit's `before` stands in for reading the nodes.
local function make_edits(d, by_edit)
  d.new_parents = {}
  for text in pairs(by_edit) do
    for _, parent in ipairs(staged_draft.decode(d, text).after.parent or {}) do
      d.new_parents[parent] = true
    end
  end
  for text, ids in pairs(by_edit) do
    local edit = staged_draft.decode(d, text)
    for _, batch in ipairs((node_batches.by_header(d, ids))) do
      local before = declarations.edited(batch.node, edit.after, edit.before)
      before.unclassified = batch.node.unclassified
      if batch.node.known then
        before.known = lists.as_set(lists.extend(lists.keys(edit.before.class),
          lists.keys(edit.after.class)))
      end
      draft.edit(d, batch.ids, before, declarations.edited(before, edit.before, edit.after))
    end
  end
end

local function refuse_moving_parents(d, change, by_edit)
  for text, ids in pairs(by_edit) do
    local moved = staged_draft.decode(d, text).after.parent and ids or {}
    for i, has_children in ipairs(bulk.read("SMISMEMBER", d.keys.parents, moved)) do
      if has_children == 1 or change.parents[ids[i]] then
        refusal.raise("invalid", "the parents of " .. ids[i] .. " cannot change in stages, because"
          .. " other nodes inherit from it")
      end
      for _, other in ipairs(d.staged) do
        if other.parents[ids[i]] then
          staged_conflicts.refuse_or_withdraw(d, other, "moves hosts under " .. ids[i])
        end
      end
    end
  end
end

-- A change is staged only if it could be completed now.
local function check_completion(d, by_edit)
  local trial = draft.new(d.keys)
  trial.override = d.override
  make_edits(trial, by_edit)
  commit.check(trial)
  for _, id in ipairs(trial.withdrawn or {}) do
    local other = staged_draft.find(d, id)
    if not other.has_ended then
      staged_conflicts.refuse_or_withdraw(d, other, "is in the way")
    end
  end
end

-- edit: the text of an edit -> ids.  is_restored: it comes from a backup, and was checked then.
function edit_staged.stage(d, request)
  if staged_draft.find(d, request.change) then
    refusal.raise("conflict", "there is already a staged change " .. json.quote(request.change))
  end
  local change = staged_draft.add(d, request.change)
  change.is_new = true
  for text, ids in pairs(request.edit) do
    for _, id in ipairs(ids) do
      change.edits[id] = text
    end
  end
  staged_draft.find_parents(d, change)
  if not request.is_restored then
    refuse_moving_parents(d, change, request.edit)
    check_completion(d, request.edit)
  end
end

-- host: ids. Those that are not hosts, as after a deletion, are passed over.
function edit_staged.reach(d, request)
  local change, hosts = require_change(d, request.change), request.host
  local marks = bulk.read("SMISMEMBER", d.keys.reached .. change.id, hosts)
  local unknown, added = {}, 0
  for i, header in ipairs(bulk.read("HMGET", d.keys.nodes, hosts)) do
    if not (header and string.find(header, "^host/")) then
      unknown[#unknown + 1] = hosts[i]
    elseif marks[i] == 0 then
      change.reached[hosts[i]], added = true, added + 1
    end
  end
  d.reply.added, d.reply.unknown = json.integer(added), json.quote_list(unknown)
end

function edit_staged.complete(d, request)
  local change = require_change(d, request.change)
  make_edits(d, staged_draft.nodes_by_edit(d, change))
  staged_draft.finish(d, change)
end

function edit_staged.withdraw(d, request)
  d.steps = -math.huge -- A roll-back is never refused for its size.
  staged_draft.finish(d, require_change(d, request.change))
end

return edit_staged
