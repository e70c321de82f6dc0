-- The refusals of kvclass/changes/class_names.py, for writes that come straight from redis-cli.
local json = require("json")
local lists = require("lists")
local refusal = require("refusal")

local class_names = {}

local INVISIBLE = { "\194\160", "\226\128[\128-\139\175]", "\227\128\128", "\239\187\191" }

local function key_of(name)
  return (string.gsub(string.lower(name), ":+", "::"))
end

local function parts_of(name, spellings)
  for _, character in ipairs(INVISIBLE) do
    name = string.gsub(name, character, " ")
  end
  local is_list = false
  for word in string.gmatch(name, "[^ ]+") do
    is_list = is_list or spellings[key_of(word)] ~= nil
  end
  return string.gmatch(name, is_list and not string.find(name, "[,;]") and "[^ ]+" or "[^,;]+")
end

local function meant_by(name, spellings)
  local meant = {}
  for part in parts_of(name, spellings) do
    part = string.match(part, "^[ \"']*(.-)[ \"'.:]*$")
    if part ~= "" then
      meant[#meant + 1] = part ~= key_of(part) and spellings[key_of(part)] or part
    end
  end
  if #meant > 1 then
    return "the list " .. json.quote_list(meant)
  end
  return meant[1] and meant[1] ~= name and json.quote(meant[1])
end

-- `named` has the classes that a write names as its keys.
function class_names.refuse_typos(keys, named)
  local new, spellings = {}, {}
  for _, name in ipairs(lists.sorted_keys(named)) do
    new[#new + 1] = redis.call("HEXISTS", keys.class_settings, name) == 0 and name or nil
  end
  for _, names in ipairs(#new > 0 and { new, redis.call("HKEYS", keys.class_settings) } or {}) do
    for _, name in ipairs(names) do
      spellings[key_of(name)] = name
    end
  end
  for _, name in ipairs(new) do
    local meant = meant_by(name, spellings)
    if meant then
      refusal.raise("invalid", "the new class " .. json.quote(name) .. " looks like a slip; did you"
        .. " mean " .. meant .. "? If the name is right, make the class first, with PUT /class/ID")
    end
  end
end

return class_names
