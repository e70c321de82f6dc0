-- The rules of kvclass/formats/documents.py, for a document that comes straight from redis-cli.
local declarations = require("declarations")
local fields = require("fields")
local json = require("json")
local limits = require("limits")
local lists = require("lists")
local names = require("names")
local refusal = require("refusal")

local document = {}

local function invalid(detail)
  refusal.raise("invalid", detail)
end

local function edit_distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replace = diagonal + (string.byte(a, i) == string.byte(b, j) and 0 or 1)
      diagonal, row[j] = row[j], math.min(row[j] + 1, row[j - 1] + 1, replace)
    end
  end
  return row[#b]
end

local function refuse_key(key)
  local advice, nearest = "", 3
  for _, known in ipairs(fields.KEYS) do
    local distance = edit_distance(string.lower(string.sub(key, 1, 40)), known)
    if distance < nearest then
      advice, nearest = "; did you mean '" .. known .. "'?", distance
    end
  end
  invalid("unknown key " .. json.quote(key) .. " in a node document" .. advice)
end

local function text(raw, what)
  if json.kind(raw) ~= "text" then
    invalid(what .. " must be text")
  end
  return json.unquote(raw)
end

local function name_list(raw, what, read_name)
  local found = raw and (json.kind(raw) == "list" and json.split(raw) or { raw }) or {}
  for i = 1, #found do
    found[i] = read_name(text(found[i], "a name in " .. what))
  end
  return found
end

local function mapping(raw, what)
  if not raw or raw == "null" then
    return {}
  elseif json.kind(raw) ~= "hash" then
    invalid(what .. " must be a mapping")
  end
  return (select(2, json.split(raw)))
end

local function named_values(raw, what)
  local values = mapping(raw, what)
  for name, value in pairs(values) do
    names.plain(name, "a name in " .. what)
    json.check(value, limits.VALUE_NESTING)
  end
  return values
end

local function read_parents(given)
  if given.parent and given.parent_id then
    invalid("parent and parent_id are synonyms; give only one")
  end
  local parents = name_list(given.parent or given.parent_id, "parent", names.node_reference)
  if #parents > limits.PARENTS then
    refusal.raise("over-limit", #parents .. " parents are over the limit of " .. limits.PARENTS)
  end
  local seen = {}
  for _, parent in ipairs(parents) do
    if seen[parent] then
      invalid("the parent '" .. parent .. "' is listed twice")
    end
    seen[parent] = true
  end
  return parents
end

local function read_parameters(raw)
  local by_class, seen = {}, {}
  for spelling, parameters in pairs(mapping(raw, "class_parameter")) do
    local class = names.class(spelling)
    if seen[class] then
      invalid("class_parameter names the class '" .. class .. "' twice")
    end
    seen[class] = true
    local values = named_values(parameters, "class_parameter." .. class)
    by_class[class] = next(values) and json.sorted_hash(values) or nil
  end
  return by_class
end

-- One for each type of field. It checks the JSON text, and tells whether the value says anything.
local FIELD_CHECKS = { rule = text }

function FIELD_CHECKS.name(raw, key)
  return names.plain(text(raw, key), key)
end

function FIELD_CHECKS.text(raw, key)
  return text(raw, key) ~= ""
end

function FIELD_CHECKS.mapping(raw, key)
  return next(mapping(raw, key)) and json.check(raw, limits.VALUE_NESTING)
end

function FIELD_CHECKS.integer(raw, key)
  local number = string.find(raw, "^-?%d+$") and tonumber(raw)
  if not number or math.abs(number) >= 2 ^ 31 then
    invalid(key .. " must be a whole number of 32 bits")
  end
  return number ~= 0
end

local function withhold(section, withheld, message)
  for name in pairs(lists.as_set(withheld)) do
    if section[name] then
      invalid(message .. " '" .. name .. "'")
    end
    section[name] = false
  end
end

-- The declarations in the JSON text of a document for the node `id`.
function document.read(id, raw)
  if #raw > limits.DOCUMENT_BYTES then
    refusal.raise("too-large", id .. " is over the limit of 1 MiB for a node document")
  end
  raw = json.check(raw)
  if json.kind(raw) ~= "hash" then
    invalid("a node document must be a mapping")
  end
  local order, given = json.split(raw)
  local known = lists.as_set(fields.KEYS)
  for _, key in ipairs(order) do
    if not known[key] then
      refuse_key(key)
    elseif given[key] == "null" then
      given[key] = nil
    end
  end
  if given.node_id and names.node_id(text(given.node_id, "node_id")) ~= id then
    invalid("node_id " .. given.node_id .. " disagrees with '" .. id .. "', the node being written")
  end

  local node = declarations.new()
  node.kind = given.kind and string.lower(text(given.kind, "kind"))
  if node.kind and node.kind ~= "host" and node.kind ~= "group" then
    invalid("kind must be host or group, not " .. given.kind)
  end
  node.parent = read_parents(given)
  node.class = lists.as_set(name_list(given.class, "class", names.class))
  withhold(node.class, name_list(given.cancel, "cancel", names.class),
    id .. " both gives and cancels the class")
  node.attribute = named_values(given.attribute, "attribute")
  withhold(node.attribute, name_list(given.unset, "unset", names.attribute),
    id .. " both sets and unsets the attribute")
  node.parameter = read_parameters(given.class_parameter)
  for _, key in ipairs(fields.KEYS) do
    local check = given[key] and FIELD_CHECKS[fields.TYPES[key]]
    node.field[key] = check and check(given[key], key) and given[key] or nil
  end
  return node
end

return document
