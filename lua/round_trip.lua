-- Tells the output of kvclass_resolve, sent back to kvclass_put, from a document that somebody
-- wrote. kvclass/changes/round_trip.py does the same for the gateway, and says why.
local declarations = require("declarations")
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")

local round_trip = {}

-- By its form alone. A declared view names its parents, and always says its kind.
function round_trip.looks_resolved(raw)
  local _, given = json.split(json.check(raw))
  return given.node_id and given.class and given.attribute and given.parent
    and (given.parent == "[]" or string.find(given.parent, "/", 1, true))
    and (not given.kind or given.kind == '"group"')
    and not (given.cancel or given.unset or given.meta)
end

local function statements(node)
  local found = { environment = node.field.environment }
  for parent in pairs(lists.as_set(node.parent)) do
    found["parent " .. parent] = true
  end
  for _, section in ipairs({ "class", "attribute", "parameter" }) do
    for name, value in pairs(node[section]) do
      found[section .. " " .. name] = value
    end
  end
  return found
end

-- Whether `given` is `resolved`, unedited. An edited one is refused. `own` is what is stored.
function round_trip.is_sent_back(id, given, resolved, own)
  if not declarations.difference(resolved, given) then
    return true
  end
  local said, shown, stored = statements(given), statements(resolved), statements(own)
  local inherits, repeats, is_unseen = false, false, own.field.meta
  for key, value in pairs(shown) do
    if not declarations.same_value(value, stored[key]) then
      inherits, repeats = true, repeats or declarations.same_value(value, said[key])
    end
  end
  for key in pairs(stored) do
    is_unseen = is_unseen or (shown[key] == nil and said[key] == nil)
  end
  if repeats or (is_unseen and not inherits) then
    refusal.raise("invalid", "this looks like the resolved view of " .. id .. ", and storing it"
      .. " would change what it inherits or cancels. Start from the gateway's view=declared."
      .. ' To replace the node all the same, add "meta": {}')
  end
  return false
end

return round_trip
