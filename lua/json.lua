-- JSON as text. cjson would turn [] into {} and round integers, so values are only ever cut
-- apart and joined here, and cjson sees nothing but strings.
local limits = require("limits")
local lists = require("lists")
local refusal = require("refusal")

local json = {}

local QUOTE, COMMA, COLON, BACKSLASH = 34, 44, 58, 92
local OPEN_LIST, CLOSE_LIST, OPEN_HASH, CLOSE_HASH = 91, 93, 123, 125
local KINDS = { [QUOTE] = "text", [OPEN_LIST] = "list", [OPEN_HASH] = "hash", [110] = "null" }
local LITERALS = { [116] = "true", [102] = "false", [110] = "null" }
local SMALLEST_INTEGER, LARGEST_INTEGER = "-9223372036854775808", "18446744073709551615"
local UTF8_SEQUENCES = {
  "^[\194-\223][\128-\191]",
  "^\224[\160-\191][\128-\191]",
  "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]",
  "^\240[\144-\191][\128-\191][\128-\191]",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

function json.is_utf8(text)
  local position = string.find(text, "[\128-\255]")
  while position do
    local last
    for _, sequence in ipairs(UTF8_SEQUENCES) do
      last = last or select(2, string.find(text, sequence, position))
    end
    if not last then
      return false
    end
    position = string.find(text, "[\128-\255]", last + 1)
  end
  return true
end

-- Anchored, which is faster than a search for one such character.
local NEEDS_NO_ESCAPE = '^[^%z\1-\31"\\]*$'

-- cjson is quicker than the pattern, but also escapes "/".
function json.quote(text)
  local quoted = cjson.encode(text)
  if #quoted > #text + 2 and string.find(text, NEEDS_NO_ESCAPE) then
    return '"' .. text .. '"'
  end
  return quoted
end

function json.unquote(raw)
  if string.find(raw, "\\", 1, true) then
    return cjson.decode(raw)
  end
  return string.sub(raw, 2, -2)
end

function json.quote_list(names)
  local all = table.concat(names)
  if #names > 0 and #cjson.encode(all) == #all + 2 then
    return '["' .. table.concat(names, '","') .. '"]'
  end
  local quoted = {}
  for i = 1, #names do
    quoted[i] = json.quote(names[i])
  end
  return "[" .. table.concat(quoted, ",") .. "]"
end

-- A hash from its keys in order, and the JSON text of each one's value.
function json.hash(order, raw_by_key)
  local parts = {}
  for i = 1, #order do
    parts[i] = json.quote(order[i]) .. ":" .. raw_by_key[order[i]]
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

function json.sorted_hash(raw_by_key)
  return json.hash(lists.sorted_keys(raw_by_key), raw_by_key)
end

function json.integer(number)
  return string.format("%d", number)
end

-- "text", "list", "hash", "null", or "other" for a number or a boolean.
function json.kind(raw)
  return KINDS[string.byte(raw)] or "other"
end

local function malformed(what, position)
  refusal.raise("malformed", string.format("not JSON: %s at byte %d", what, position))
end

local function skip_space(text, position)
  return string.find(text, "[^ \t\r\n]", position) or #text + 1
end

-- Each `past_` function takes the first byte of a thing, and gives the first byte after it.
local function past_escape(text, position)
  if string.find(text, '^\\["\\/bfnrt]', position) then
    return position + 2
  elseif string.find(text, "^\\u[dD][89abAB]%x%x\\u[dD][c-fC-F]%x%x", position) then
    return position + 12
  elseif string.find(text, "^\\u[dD][89a-fA-F]", position) then
    refusal.raise("invalid", "the text holds half of a surrogate pair")
  elseif not string.find(text, "^\\u%x%x%x%x", position) then
    malformed("a bad escape", position)
  end
  return position + 6
end

local function past_string(text, start)
  local position = start + 1
  while true do
    position = string.find(text, '[%z\1-\31"\\]', position) or malformed("unclosed text", start)
    local byte = string.byte(text, position)
    if byte == QUOTE then
      return position + 1
    elseif byte ~= BACKSLASH then
      malformed("a raw control character", position)
    end
    position = past_escape(text, position)
  end
end

local function past_number(text, start)
  local whole = string.match(text, "^-?[1-9]%d*", start) or string.match(text, "^-?0", start)
  if not whole then
    malformed("expected a value", start)
  end
  local position = start + #whole
  position = string.match(text, "^%.%d+()", position) or position
  position = string.match(text, "^[eE][+-]?%d+()", position) or position
  if position == start + #whole then
    local bound = string.sub(whole, 1, 1) == "-" and SMALLEST_INTEGER or LARGEST_INTEGER
    if #whole > #bound or (#whole == #bound and whole > bound) then
      refusal.raise("over-limit", "an integer is over the limit of 64 bits; write it as text")
    end
  elseif math.abs(tonumber(string.sub(text, start, position - 1))) == math.huge then
    refusal.raise("invalid", "a number is too large for a float")
  end
  return position
end

local past_value

-- Adds each item's text to `parts`, or for a hash its key, with the text in `raw_by_key`.
local function past_container(text, start, levels, parts, raw_by_key)
  if levels == 0 then
    refusal.raise("over-limit", "nested deeper than the limit of " .. limits.VALUE_NESTING)
  end
  local is_hash = string.byte(text, start) == OPEN_HASH
  local close, seen = is_hash and CLOSE_HASH or CLOSE_LIST, is_hash and {}
  local position = skip_space(text, start + 1)
  if string.byte(text, position) == close then
    return position + 1
  end
  while true do
    local key
    if is_hash then
      if string.byte(text, position) ~= QUOTE then
        malformed("expected a key", position)
      end
      local after_key = past_string(text, position)
      key = json.unquote(string.sub(text, position, after_key - 1))
      if seen[key] then
        refusal.raise("malformed", "the key " .. json.quote(key) .. " is a duplicate")
      end
      seen[key] = true
      position = skip_space(text, after_key)
      if string.byte(text, position) ~= COLON then
        malformed("expected ':'", position)
      end
      position = skip_space(text, position + 1)
    end
    local after = past_value(text, position, levels - 1)
    if parts then
      local raw = string.sub(text, position, after - 1)
      parts[#parts + 1] = key or raw
      if key then
        raw_by_key[key] = raw
      end
    end
    position = skip_space(text, after)
    local byte = string.byte(text, position)
    if byte == close then
      return position + 1
    elseif byte ~= COMMA then
      malformed("expected ',' or a closing bracket", position)
    end
    position = skip_space(text, position + 1)
  end
end

function past_value(text, start, levels)
  local byte = string.byte(text, start)
  if byte == QUOTE then
    return past_string(text, start)
  elseif byte == OPEN_HASH or byte == OPEN_LIST then
    return past_container(text, start, levels)
  end
  local literal = LITERALS[byte or 0]
  if literal and string.sub(text, start, start + #literal - 1) == literal then
    return start + #literal
  end
  return past_number(text, start)
end

-- A document wraps its values in at most three levels: class_parameter, a class, a parameter.
local function document_levels()
  return limits.VALUE_NESTING + 3
end

-- The one value in `text`, without the space around it. Anything but strict JSON is refused.
function json.check(text, levels)
  if not json.is_utf8(text) then
    refusal.raise("malformed", "the text is not UTF-8")
  end
  local start = skip_space(text, 1)
  local after = past_value(text, start, levels or document_levels())
  if skip_space(text, after) <= #text then
    malformed("text after the value", after)
  end
  return string.sub(text, start, after - 1)
end

-- Of a list, the items' texts. Of a hash, the keys in order, and the text for each key.
function json.split(raw)
  local parts, raw_by_key = {}, {}
  past_container(raw, 1, document_levels(), parts, raw_by_key)
  return parts, raw_by_key
end

-- One spelling for text, a number or a bracket. For comparing only: it is not JSON.
local function plain_token(token)
  if string.byte(token) == QUOTE then
    return '"' .. json.unquote(token)
  elseif string.find(token, "^-?%d+[.eE]") then
    return string.format("f%.17g", tonumber(token))
  end
  return token
end

local function next_token(text, position)
  local start = skip_space(text, position)
  local after = string.byte(text, start) == QUOTE and past_string(text, start)
    or string.match(text, "^[%w.+-]+()", start) or start + 1
  return string.sub(text, start, after - 1), after
end

-- Whether two texts spell one value. The order of keys counts.
function json.same(left, right)
  local left_at, right_at = 1, 1
  while left_at <= #left or right_at <= #right do
    local one, other
    one, left_at = next_token(left, left_at)
    other, right_at = next_token(right, right_at)
    if one ~= other and plain_token(one) ~= plain_token(other) then
      return false
    end
  end
  return true
end

-- Equal for two values that differ only in spelling or in the order of keys.
function json.identity(raw)
  local kind = json.kind(raw)
  if kind ~= "list" and kind ~= "hash" then
    return plain_token(raw)
  end
  local found, raw_by_key = json.split(raw)
  for i, part in ipairs(kind == "hash" and lists.sort(found) or found) do
    local identity = json.identity(kind == "hash" and raw_by_key[part] or part)
    found[i] = (kind == "hash" and json.quote(part) or "") .. #identity .. ":" .. identity
  end
  return kind .. table.concat(found)
end

return json
