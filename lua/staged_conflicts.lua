-- How other writes meet a staged change: it follows renames, drops hosts that are gone, and
-- refuses an edit of what it rests on. With `d.override` it is withdrawn instead.
--
-- It rests on the declarations that it edits, on the classes that it names and the groups that it
-- edits, on the nodes under which it moves hosts, and on those hosts having no children. The
-- parameters of one class on one node count as one declaration, and so does a list of parents.
local bulk = require("bulk")
local declarations = require("declarations")
local graph = require("graph")
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")
local staged = require("staged")
local staged_draft = require("staged_draft")

local staged_conflicts = {}

-- From each renamed node's first name to its last.
local function new_names(d)
  local first_names, names = {}, {}
  for _, rename in ipairs(d.renames) do
    first_names[rename.to], first_names[rename.from] = first_names[rename.from] or rename.from, nil
  end
  for to, from in pairs(first_names) do
    names[from] = d.edited[to] and d.edited[from] == false and to or nil
  end
  return names
end

local function with_new_names(side, names)
  local renamed = declarations.copy(side)
  renamed.parent = side.parent and {}
  for i, parent in ipairs(side.parent or {}) do
    renamed.parent[i] = names[parent] or parent
  end
  return renamed
end

local function follow_renames(d, change, names)
  local renames_parent = false
  for from, to in pairs(names) do
    local text = redis.call("HGET", d.keys.staged_edits .. change.id, from)
    if text then
      change.edits[from], change.edits[to] = false, text
    end
    if redis.call("SISMEMBER", d.keys.reached .. change.id, from) == 1 then
      change.reached[from], change.reached[to] = false, true
    end
    renames_parent = renames_parent or change.parents[from]
      or redis.call("SISMEMBER", d.keys.parents, from) == 1
  end
  for text, ids in pairs(renames_parent and staged_draft.nodes_by_edit(d, change) or {}) do
    local edit = staged_draft.decode(d, text)
    local before, after = with_new_names(edit.before, names), with_new_names(edit.after, names)
    if declarations.difference(edit.before, before)
      or declarations.difference(edit.after, after) then
      text = staged.encode({ before = before, after = after })
      for _, id in ipairs(ids) do
        change.edits[id] = text
      end
    end
  end
  return renames_parent
end

-- Gives the text of the staged edit of each of `d.edited_ids`, and whether dropping a host
-- took a move from the change.
local function drop_former_hosts(d, change)
  local texts = bulk.read("HMGET", d.keys.staged_edits .. change.id, d.edited_ids)
  local place, drops_move = 0, false
  for _, edit in ipairs(d.edits) do
    local is_gone = edit.gone and edit.gone.kind == "host"
    for _, id in ipairs(edit.ids) do
      place = place + 1
      if change.edits[id] ~= nil then
        texts[place] = change.edits[id]
      end
      if is_gone and redis.call("SISMEMBER", d.keys.reached .. change.id, id) == 1 then
        change.reached[id] = false
      end
      if is_gone and texts[place] and not edit.after then
        drops_move = drops_move or staged_draft.decode(d, texts[place]).after.parent
        change.edits[id], texts[place] = false, false
      end
    end
  end
  return texts, drops_move
end

local function names_class(edit, class)
  return edit.before.class[class] ~= nil or edit.after.class[class] ~= nil
    or edit.before.parameter[class] or edit.after.parameter[class]
end

-- What the staged change does that the draft is in the way of, if anything.
local function obstacle(d, change, texts)
  local place, parents = 0, {}
  for _, edit in ipairs(d.edits) do
    for _, id in ipairs(edit.ids) do
      place = place + 1
      local own = staged_draft.decode(d, texts[place])
      if not edit.after and change.parents[id] then
        return "moves hosts under " .. id
      elseif own and declarations.overlap(edit, own) then
        return "edits the same declarations of " .. id
      end
    end
    for _, parent in ipairs(edit.come and edit.come.parent or {}) do
      parents[parent] = true
    end
  end
  -- Only hosts without children move in stages, so that no host's side can have a cycle.
  for parent in pairs(parents) do
    local own = staged_draft.new_edit(d, change, parent)
    if own and own.after.parent then
      return "moves " .. parent .. ", which cannot have children meanwhile"
    end
  end
  local default = d.edited[graph.DEFAULT]
  local drops_default = default ~= nil and not (default and default.kind == "group") and not d.force
    and graph.has_default(d.old)
  for text in pairs(drops_default and staged_draft.nodes_by_edit(d, change) or {}) do
    local parent = staged_draft.decode(d, text).after.parent
    if parent and #parent == 0 then
      return "leaves hosts with no parent but default"
    end
  end
  for _, class in ipairs(d.class_changes) do
    for text in pairs(not class.after and staged_draft.nodes_by_edit(d, change) or {}) do
      if names_class(staged_draft.decode(d, text), class.name) then
        return "edits declarations of the class " .. class.name
      end
    end
  end
end

-- `problem` completes the sentence "the staged change ID ...".
function staged_conflicts.refuse_or_withdraw(d, change, problem)
  if not d.override then
    refusal.raise("conflict", "the staged change " .. change.id .. " " .. problem .. "; wait for it"
      .. " or abort it, or withdraw it with this write: override=true, or OVERRIDE true",
      { change_id = json.quote(change.id) })
  end
  staged_draft.finish(d, change)
  d.withdrawn = lists.extend(d.withdrawn or {}, { change.id })
  d.reply.withdrawn = json.quote_list(d.withdrawn)
end

function staged_conflicts.resolve(d)
  for _, change in ipairs(d.staged) do
    if not (change.has_ended or change.is_new) then
      local renames_parent = follow_renames(d, change, new_names(d))
      local texts, drops_move = drop_former_hosts(d, change)
      if renames_parent or drops_move then
        staged_draft.find_parents(d, change)
      end
      local problem = obstacle(d, change, texts)
      if problem then
        staged_conflicts.refuse_or_withdraw(d, change, problem)
      end
    end
  end
end

return staged_conflicts
