-- The settings of classes (description, puppet) and attributes (merge, sensitive, by_facts,
-- schema).
-- Each record is a JSON hash that leaves out what is at its default. A class has a record from
-- the time it is first seen; an attribute only while it has something to say.
local bulk = require("bulk")
local json = require("json")
local lists = require("lists")

local settings = {}

settings.DEFAULTS = {
  description = '""', puppet = "true", merge = '"replace"', sensitive = "false", by_facts = "false",
  schema = "true",
}

-- The attributes that are not replaced whole: name -> "deep" or "unique".
function settings.merges(keys)
  local merges = {}
  for name, record in pairs(bulk.hash(keys.attribute_settings)) do
    merges[name] = cjson.decode(record).merge
  end
  return merges
end

-- `record`, or false for none, with `given` (setting -> JSON text) on top.
function settings.updated(record, given)
  local _, values = json.split(record or "{}")
  for name, raw in pairs(given) do
    values[name] = raw ~= settings.DEFAULTS[name] and raw or nil
  end
  return json.sorted_hash(values)
end

-- `changes` lists {name, before, after}, with false for no record.
local function store(key, changes)
  local set, unset = {}, {}
  for _, change in ipairs(changes) do
    if change.after then
      set[#set + 1] = change.name
      set[#set + 1] = change.after
    else
      unset[#unset + 1] = change.name
    end
  end
  bulk.write("HSET", key, set)
  bulk.write("HDEL", key, unset)
end

function settings.store(keys, class_changes, attribute_changes)
  store(keys.class_settings, class_changes)
  store(keys.attribute_settings, attribute_changes)
  local by_command = {}
  for _, change in ipairs(class_changes) do
    local is_tag = change.after and cjson.decode(change.after).puppet == false
    lists.append(by_command, is_tag and "SADD" or "SREM", change.name)
  end
  for command, classes in pairs(by_command) do
    bulk.write(command, keys.tags, classes)
  end
end

return settings
