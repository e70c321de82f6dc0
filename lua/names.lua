-- The rules of kvclass/model/names.py, for writes that come straight from redis-cli.
local json = require("json")
local limits = require("limits")
local refusal = require("refusal")

local names = {}

local SEPARATORS = {
  "[/ ]", "\194\160", "\225\154\128", "\226\128[\128-\138\168\169\175]", "\226\129\159",
  "\227\128\128",
}

function names.plain(name, what)
  if name == "" then
    refusal.raise("invalid", what .. " is empty")
  elseif #name > limits.NAME_BYTES then
    refusal.raise("over-limit", what .. " is over the limit of " .. limits.NAME_BYTES .. " bytes")
  elseif not json.is_utf8(name) then
    refusal.raise("invalid", what .. " is not UTF-8")
  elseif string.find(name, "[%z\1-\31\127]") or string.find(name, "\194[\128-\159]") then
    refusal.raise("invalid", what .. " " .. json.quote(name) .. " holds a control character")
  end
  return name
end

function names.node_id(name)
  local folded = string.gsub(string.gsub(name, "[A-Z]", string.lower), "%.$", "")
  names.plain(folded, "a node id")
  for _, separator in ipairs(SEPARATORS) do
    if string.find(folded, separator) then
      refusal.raise("invalid", "the node id '" .. folded .. "' holds a space or a '/'")
    end
  end
  if string.sub(folded, -1) == "." then
    refusal.raise("invalid", "the node id '" .. name .. "' ends in more than one dot")
  end
  return folded
end

local function from_hex(digits)
  return string.char(tonumber(digits, 16))
end

local function to_hex(character)
  return string.format("%%%02X", string.byte(character))
end

-- The node that a name or a URI points at.
function names.node_reference(reference)
  local path = string.gsub(reference, "^[Hh][Tt][Tt][Pp][Ss]?://[^/]+", "")
  local escaped = string.sub(path, 1, 1) == "/" and string.match(path, "/node/([^/?#]+)/?$")
  return names.node_id(escaped and string.gsub(escaped, "%%(%x%x)", from_hex) or reference)
end

function names.node_path(name)
  return "/node/" .. string.gsub(name, "[^A-Za-z0-9_.~:@-]", to_hex)
end

function names.class(name)
  local bare = names.plain(string.gsub(name, "^::", ""), "a class name")
  if string.sub(bare, 1, 2) == "::" then
    refusal.raise("invalid", "the class name '" .. name .. "' starts with more than one '::'")
  end
  return bare
end

function names.attribute(name)
  return names.plain(name, "an attribute name")
end

return names
