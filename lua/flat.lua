-- Each declaration apart, under a key of its own. kvclass/inheritance/flat.py has the forms.
local json = require("json")

local flat = {}

-- Of a node, or of one side of a difference.
local function of_node(node)
  local found = {}
  if not node then
    return found
  end
  for name, given in pairs(node.class) do
    found["class\t" .. name] = tostring(given)
  end
  for name, raw in pairs(node.attribute) do
    found["attribute\t" .. name] = raw or ""
  end
  for class, parameters in pairs(node.parameter) do
    for name, raw in pairs((select(2, json.split(parameters)))) do
      found["parameter\t" .. class .. "\t" .. name] = raw
    end
  end
  for name, raw in pairs(node.field) do
    found[name] = raw
  end
  found.kind = node.kind and json.quote(node.kind)
  found.parent = node.parent and #node.parent > 0 and json.quote_list(node.parent) or nil
  found.unclassified = node.unclassified and "true"
  return found
end

-- The old text, or false, of each key that differs.
local function replaced(before, after)
  local found = {}
  for key, text in pairs(before) do
    local new = after[key]
    if new ~= text and not (new and new ~= "" and text ~= "" and json.same(text, new)) then
      found[key] = text
    end
  end
  for key in pairs(after) do
    if before[key] == nil then
      found[key] = false
    end
  end
  return found
end

function flat.replaced_by_edit(edit)
  return replaced(of_node(edit.gone), of_node(edit.come))
end

function flat.replaced_settings(change)
  local _, before = json.split(change.before or "{}")
  local _, after = json.split(change.after or "{}")
  return replaced(before, after)
end

-- The key with the class `to` in place of `from`, or nothing if it is not about that class.
function flat.for_class(key, from, to)
  local section, class, rest = string.match(key, "^(%a+)\t([^\t]*)(.*)$")
  if class == from and section ~= "attribute" then
    return section .. "\t" .. to .. rest
  end
end

return flat
