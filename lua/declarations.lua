-- What one node declares: its shape in Lua, in Redis, and as a document.
--
--   kind       "host" or "group"
--   parent     the declared parents, in order
--   matched    the groups whose rules the host matches, in order
--   unclassified  true for a host that has only sent facts
--   class      name -> true (given) or false (cancelled)
--   attribute  name -> JSON text, or false (unset)
--   parameter  class -> JSON text of its parameters
--   field      each plain field of kvclass/model/nodes.py -> JSON text
--
-- The first four are the node's header, which one hash holds for all nodes, so that a walk over
-- the fleet can read them in bulk. A difference has the same shape, with only what differs.
local bulk = require("bulk")
local json = require("json")
local lists = require("lists")

local declarations = {}

local SECTIONS = { "class", "attribute", "parameter", "field" }

function declarations.new()
  return { class = {}, attribute = {}, parameter = {}, field = {} }
end

-- Node ids hold neither a space nor a "/".
function declarations.header(node)
  return node.kind .. "/" .. table.concat(node.parent, " ") .. "/"
    .. table.concat(node.matched, " ") .. (node.unclassified and "/unclassified" or "")
end

function declarations.from_header(header)
  local kind, parent, matched, flag = string.match(header, "^([^/]*)/([^/]*)/([^/]*)(.*)$")
  return {
    kind = kind, parent = lists.split(parent), matched = lists.split(matched),
    unclassified = flag ~= "" or nil, class = {}, attribute = {}, parameter = {}, field = {},
  }
end

-- Fills in everything but the header and the attributes' values.
function declarations.load_classes(keys, id, node)
  local given = redis.call("SMEMBERS", keys.classes .. id)
  for i = 1, #given do
    node.class[given[i]] = true
  end
  local rest = redis.call("HGETALL", keys.node .. id)
  for i = 1, #rest, 2 do
    local section, name = string.match(rest[i], "^([^:]*):(.*)$")
    if section == "cancel" then
      node.class[name] = false
    elseif section == "unset" then
      node.attribute[name] = false
    elseif section == "class_parameter" then
      node.parameter[name] = rest[i + 1]
    else
      node.field[rest[i]] = rest[i + 1]
    end
  end
  return node
end

function declarations.load(keys, id, header)
  local node = declarations.from_header(header)
  local attributes = redis.call("HGETALL", keys.attributes .. id)
  for i = 1, #attributes, 2 do
    node.attribute[attributes[i]] = attributes[i + 1]
  end
  return declarations.load_classes(keys, id, node)
end

function declarations.copy(node)
  local copy = declarations.new()
  copy.kind, copy.parent, copy.matched = node.kind, node.parent, node.matched
  copy.unclassified = node.unclassified
  for _, section in ipairs(SECTIONS) do
    for name, value in pairs(node[section]) do
      copy[section][name] = value
    end
  end
  return copy
end

function declarations.count(node)
  local count = 0
  for _, section in ipairs(SECTIONS) do
    for _ in pairs(node[section]) do
      count = count + 1
    end
  end
  return count
end

-- The length of all values.
function declarations.bytes(node)
  local bytes = 0
  for _, section in ipairs(SECTIONS) do
    for _, value in pairs(node[section]) do
      bytes = bytes + (type(value) == "string" and #value or 0)
    end
  end
  return bytes
end

-- redis-cli and the gateway may spell one value in two ways.
function declarations.same_value(old, new)
  if old == new then
    return true
  end
  return type(old) == "string" and type(new) == "string" and json.same(old, new)
end

local function same_list(old, new)
  return old == new or table.concat(old, " ") == table.concat(new, " ")
end

-- What goes and what comes, or nothing when the two say the same.
function declarations.difference(old, new)
  local gone, come, differs = declarations.new(), declarations.new(), false
  if old.kind ~= new.kind then
    gone.kind, come.kind, differs = old.kind, new.kind, true
  end
  if not same_list(old.parent, new.parent) then
    gone.parent, come.parent, differs = old.parent, new.parent, true
  end
  if not same_list(old.matched, new.matched) then
    gone.matched, come.matched, differs = old.matched, new.matched, true
  end
  if old.unclassified ~= new.unclassified then
    gone.unclassified, come.unclassified, differs = old.unclassified, new.unclassified, true
  end
  for _, section in ipairs(SECTIONS) do
    local before, after = old[section], new[section]
    for name, value in pairs(before) do
      if not declarations.same_value(value, after[name]) then
        gone[section][name], come[section][name], differs = value, after[name], true
      end
    end
    for name, value in pairs(after) do
      if before[name] == nil then
        come[section][name], differs = value, true
      end
    end
  end
  if differs then
    return gone, come
  end
end

-- A copy of the node without what is in `gone`, and with what is in `come`.
function declarations.edited(node, gone, come)
  local copy = declarations.copy(node)
  copy.parent = come.parent or node.parent
  copy.unclassified = come.unclassified or not gone.unclassified and node.unclassified or nil
  for _, section in ipairs(SECTIONS) do
    for name in pairs(gone[section]) do
      copy[section][name] = nil
    end
    for name, value in pairs(come[section]) do
      copy[section][name] = value
    end
  end
  return copy
end

-- Whether a draft's `edit` leaves the node otherwise than a staged edit expects to find it.
function declarations.overlap(edit, staged)
  local gone, come = edit.gone, edit.come
  if not come or (gone and gone.kind)
    or (come.parent and staged.before.parent and not same_list(come.parent, staged.before.parent))
    or (gone and (come.unclassified or staged.after.unclassified and not come.matched)) then
    return true
  end
  for _, section in ipairs(SECTIONS) do
    for _, side in pairs(staged) do
      for name in pairs(side[section]) do
        local is_edited = not gone or gone[section][name] ~= nil or come[section][name] ~= nil
        if is_edited
          and not declarations.same_value(come[section][name], staged.before[section][name]) then
          return true
        end
      end
    end
  end
end

local function add_section(parts, section, said_key, withheld_key, encode_said)
  if next(section) == nil then
    return
  end
  local said, withheld = {}, nil
  for name, value in pairs(section) do
    if value then
      said[#said + 1] = name
    else
      withheld = withheld or {}
      withheld[#withheld + 1] = name
    end
  end
  if #said > 0 then
    parts[#parts + 1] = said_key .. encode_said(lists.sort(said), section)
  end
  if withheld then
    parts[#parts + 1] = withheld_key .. json.quote_list(lists.sort(withheld))
  end
end

-- The declarations as a document, without its node_id. `parts` are members to start with.
function declarations.encode(node, parts)
  parts = parts or {}
  if node.kind then
    parts[#parts + 1] = '"kind":"' .. node.kind .. '"'
  end
  if node.parent then
    parts[#parts + 1] = '"parent":' .. json.quote_list(node.parent)
  end
  if node.matched and #node.matched > 0 then
    parts[#parts + 1] = '"matched":' .. json.quote_list(node.matched)
  end
  if node.unclassified then
    parts[#parts + 1] = '"unclassified":true'
  end
  add_section(parts, node.class, '"class":', '"cancel":', json.quote_list)
  add_section(parts, node.attribute, '"attribute":', '"unset":', json.hash)
  add_section(parts, node.parameter, '"class_parameter":', nil, json.hash)
  for name, raw in pairs(node.field) do
    parts[#parts + 1] = json.quote(name) .. ":" .. raw
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

local NAME_LISTS = {
  class = { "class", true }, cancel = { "class", false }, unset = { "attribute", false },
}

-- A difference, from the text that `encode` or a gateway made of it.
function declarations.decode(text)
  local node, _, given = declarations.new(), json.split(text)
  for key, raw in pairs(given) do
    if NAME_LISTS[key] then
      local section, value = unpack(NAME_LISTS[key])
      for _, name in ipairs(cjson.decode(raw)) do
        node[section][name] = value
      end
    elseif key == "attribute" or key == "class_parameter" then
      for name, value in pairs((select(2, json.split(raw)))) do
        node[key == "attribute" and key or "parameter"][name] = value
      end
    elseif key == "parent" or key == "unclassified" then
      node[key] = cjson.decode(raw)
    else
      node.field[key] = raw
    end
  end
  return node
end

local function add(list, adding, name, value)
  list[#list + 1] = name
  list[#list + 1] = adding and value or nil
end

-- The arguments that add the declarations to a node's three keys, or else remove them.
local function stored_form(node, adding)
  local classes, attributes, rest = {}, {}, {}
  for name, given in pairs(node.class) do
    if given then
      classes[#classes + 1] = name
    else
      add(rest, adding, "cancel:" .. name, "true")
    end
  end
  for name, raw in pairs(node.attribute) do
    add(raw and attributes or rest, adding, raw and name or "unset:" .. name, raw or "true")
  end
  for class, raw in pairs(node.parameter) do
    add(rest, adding, "class_parameter:" .. class, raw)
  end
  for name, raw in pairs(node.field) do
    add(rest, adding, name, raw)
  end
  return classes, attributes, rest
end

local function write_each(command, prefix, ids, arguments)
  for i = 1, #arguments > 0 and #ids or 0 do
    bulk.write(command, prefix .. ids[i], arguments)
  end
end

local function write(keys, ids, node, adding)
  local classes, attributes, rest = stored_form(node, adding)
  write_each(adding and "SADD" or "SREM", keys.classes, ids, classes)
  write_each(adding and "HSET" or "HDEL", keys.attributes, ids, attributes)
  write_each(adding and "HSET" or "HDEL", keys.node, ids, rest)
end

-- Stores a difference for each of `ids`, apart from the header.
function declarations.store(keys, ids, gone, come)
  if gone then
    write(keys, ids, gone, false)
  end
  if come then
    write(keys, ids, come, true)
  end
end

return declarations
