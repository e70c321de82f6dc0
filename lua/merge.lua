-- `merge: deep` and `merge: unique`. A value is JSON text until it meets another; from then on it
-- stays cut up, so that a long line of ancestors does not scan the same text again and again.
--
--   a hash  {order = keys, values = key -> value}
--   a list  {items = texts, identities = their canonical forms}
--
-- Values are shared between views, and never changed. `cut` remembers each text's parts.
local json = require("json")
local lists = require("lists")

local merge = {}

local function kind(value)
  if type(value) == "string" then
    return json.kind(value)
  end
  return value.order and "hash" or "list"
end

local function parts(value, cut)
  if type(value) == "table" then
    return value
  elseif not cut[value] then
    local found, values = json.split(value)
    if json.kind(value) == "hash" then
      cut[value] = { order = found, values = values }
    else
      local identities = {}
      for i, item in ipairs(found) do
        identities[i] = json.identity(item)
      end
      cut[value] = { items = found, identities = identities }
    end
  end
  return cut[value]
end

function merge.deep(under, over, cut)
  if under == over or kind(under) ~= "hash" or kind(over) ~= "hash" then
    return over
  end
  under, over = parts(under, cut), parts(over, cut)
  local order, values = lists.extend({}, under.order), {}
  for key, value in pairs(under.values) do
    values[key] = value
  end
  for _, key in ipairs(over.order) do
    if values[key] then
      values[key] = merge.deep(values[key], over.values[key], cut)
    else
      order[#order + 1], values[key] = key, over.values[key]
    end
  end
  return { order = order, values = values }
end

function merge.unique(under, over, cut)
  if kind(under) ~= "list" or kind(over) ~= "list" then
    return over
  end
  local items, identities, seen, count = {}, {}, {}, 0
  for _, list in ipairs({ parts(under, cut), parts(over, cut) }) do
    local given = list.identities
    for i = 1, #given do
      local identity = given[i]
      if not seen[identity] then
        seen[identity], count = true, count + 1
        items[count], identities[count] = list.items[i], identity
      end
    end
  end
  return { items = items, identities = identities }
end

function merge.text(value)
  if type(value) == "string" then
    return value
  elseif value.items then
    return "[" .. table.concat(value.items, ",") .. "]"
  end
  local texts = {}
  for key, inner in pairs(value.values) do
    texts[key] = merge.text(inner)
  end
  return json.hash(value.order, texts)
end

return merge
