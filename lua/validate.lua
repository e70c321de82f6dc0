-- Whether a draft leaves a sound graph.
local bulk = require("bulk")
local draft = require("draft")
local graph = require("graph")
local json = require("json")
local limits = require("limits")
local lists = require("lists")
local refusal = require("refusal")

local validate = {}

local function remaining_children(d, id)
  local remaining = {}
  for _, child in ipairs(graph.children(d.keys, id)) do
    local after = d.edited[child]
    if after == nil or (after and lists.as_set(graph.links(after))[id]) then
      remaining[#remaining + 1] = child
    end
  end
  return lists.sort(remaining)
end

local function refuse_children(id, children, advice, retry_with)
  local examples = { unpack(children, 1, math.min(#children, 100)) }
  refusal.raise("has-children", id .. " has children: " .. lists.some(children, 5) .. advice,
    { child = json.quote_list(examples), retry_with = retry_with and json.quote(retry_with) })
end

local function check_deletions(d, new)
  for _, id in ipairs(d.edited_ids) do
    local children = not d.edited[id] and remaining_children(d, id)
    if children and #children > 0 then
      refuse_children(id, children, "; move or delete them first")
    end
  end
  if d.edited[graph.DEFAULT] ~= nil and not d.force and graph.has_default(d.old)
    and not graph.has_default(new) then
    local parentless = remaining_children(d, graph.PARENTLESS)
    if #parentless > 0 then
      refuse_children(graph.DEFAULT, parentless,
        "; they have no other parent. To leave them with none, add force=true", "force=true")
    end
  end
end

-- A node that sinks takes its descendants with it. Leaves matter only at the very limit.
local function check_below(d, new, id, visited)
  if visited[id] or not graph.node(new, id) then
    return
  end
  visited[id] = true
  draft.spend(d, 20)
  if graph.depth(new, id) == limits.INHERITANCE_DEPTH then
    for _, child in ipairs(remaining_children(d, id)) do
      graph.depth(new, child)
    end
  end
  for _, branch in ipairs(graph.branches(d.keys, id)) do
    check_below(d, new, branch, visited)
  end
end

function validate.draft(d, new)
  check_deletions(d, new)
  local moved = {}
  for _, edit in ipairs(d.edits) do
    local come = edit.come
    if edit.after and edit.after.field.match and edit.after.kind ~= "group" then
      refusal.raise("invalid", edit.ids[1] .. " is a host, and only a group may have a match")
    end
    if come and (come.kind or come.parent or come.matched) then
      for _, id in ipairs(edit.ids) do
        graph.depth(new, id)
        moved[#moved + 1] = (edit.before or id == graph.DEFAULT) and id or nil
      end
    end
  end
  local visited = {}
  for i, has_children in ipairs(bulk.read("SMISMEMBER", d.keys.parents, moved)) do
    if has_children == 1 or moved[i] == graph.DEFAULT then
      check_below(d, new, moved[i], visited)
    end
  end
end

return validate
