-- Operations on whole nodes. Each takes a draft and a request, and only stages edits.
local declarations = require("declarations")
local draft = require("draft")
local json = require("json")
local refusal = require("refusal")

local edit_nodes = {}

local function stage_put(d, id, before, after, may_change_match)
  after.kind = after.kind or (before and before.kind) or "host"
  after.matched = before and after.kind == "host" and before.matched or {}
  local old_match = before and before.field.match or nil
  if not may_change_match and not declarations.same_word(old_match, after.field.match) then
    refusal.raise("invalid", "a match cannot be changed here, because no rule can be evaluated")
  end
  draft.edit(d, { id }, before, after)
end

-- put: declarations, each with its `id`.  delete: ids, which `must_exist` or are passed over.
-- class, attribute: name -> settings.  force: `default` may go while hosts depend on it.
function edit_nodes.batch(d, request)
  d.force = request.force
  local ids = {}
  for i, node in ipairs(request.put or {}) do
    ids[i] = node.id
  end
  for i, before in ipairs(draft.load(d, ids)) do
    stage_put(d, ids[i], before, request.put[i], request.may_change_match)
  end
  for i, before in ipairs(draft.load(d, request.delete or {})) do
    local id = request.delete[i]
    if before and before.field.match and not request.may_change_match then
      refusal.raise("invalid", id .. " has a match, which only a gateway can remove")
    elseif before then
      draft.edit(d, { id }, before, false)
    elseif request.must_exist then
      refusal.raise("not-found", "there is no node " .. json.quote(id))
    end
  end
  for class, given in pairs(request.class or {}) do
    draft.set_class(d, class, given)
  end
  for name, given in pairs(request.attribute or {}) do
    draft.set_attribute(d, name, given)
  end
end

return edit_nodes
