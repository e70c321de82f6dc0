-- The functions for people, in redis-cli. Each takes the store's prefix as its one key.
-- A refusal is an error that starts with its code in capitals. A write gives the revision, and
-- takes ACTOR name and COMMENT text after its arguments. In a freeze it also needs ADMIN true.
-- OVERRIDE true withdraws a staged change that is in its way.
local class_names = require("class_names")
local declarations = require("declarations")
local document = require("document")
local history = require("history")
local json = require("json")
local key_names = require("keys")
local limits = require("limits")
local lists = require("lists")
local names = require("names")
local refusal = require("refusal")
local resolve = require("resolve")
local round_trip = require("round_trip")
local write = require("write")

local NOTE_OPTIONS = {
  ACTOR = "actor", COMMENT = "comment", ADMIN = "admin", OVERRIDE = "override",
}
local REMOVAL_OPTIONS, DELETION_OPTIONS = { CANCEL = "cancel" }, { FORCE = "force" }

local function read_options(arguments, first, known, usage)
  local options = {}
  for i = first, #arguments, 2 do
    local option, value = string.upper(arguments[i]), arguments[i + 1]
    local name = known and (known[option] or NOTE_OPTIONS[option])
    if not name or not value then
      refusal.raise("malformed", usage)
    elseif #value > limits.COMMENT_BYTES or not json.is_utf8(value) then
      refusal.raise("invalid", name .. " must be UTF-8 within " .. limits.COMMENT_BYTES .. " bytes")
    end
    options[name] = value
  end
  return options
end

local function is_true(options, name)
  local value = string.lower(options[name] or "false")
  if value ~= "true" and value ~= "false" then
    refusal.raise("malformed", string.upper(name) .. " takes true or false")
  end
  return value == "true"
end

local function register(name, flags, parameters, known_options, action)
  local function call(prefixes, arguments)
    local usage = "usage: " .. name .. " 1 {kvclass} " .. table.concat(parameters, " ")
    if #prefixes ~= 1 or #arguments < #parameters then
      refusal.raise("malformed", usage)
    end
    local options = read_options(arguments, #parameters + 1, known_options, usage)
    return action(key_names.under(prefixes[1]), options, unpack(arguments, 1, #parameters))
  end
  redis.register_function({
    function_name = name,
    flags = flags,
    callback = function(prefixes, arguments)
      local result, refused = refusal.catch(call, prefixes, arguments)
      if refused then
        return redis.error_reply(string.upper(refused.refused) .. " " .. refused.detail)
      end
      return result
    end,
  })
end

local function run(keys, operation, request, options)
  local note = { actor = options.actor or "redis-cli", comment = options.comment, is_public = true }
  note.admin, note.override = is_true(options, "admin"), is_true(options, "override")
  return tonumber(write.run(keys, operation, request, note, {}).revision)
end

local function parent_uris(parents)
  local uris = {}
  for i, parent in ipairs(parents) do
    uris[i] = names.node_path(parent)
  end
  return #uris == 1 and json.quote(uris[1]) or json.quote_list(uris)
end

-- The resolved entry, as JSON.
register("kvclass_resolve", { "no-writes" }, { "NODE" }, nil, function(keys, _, node)
  history.head(keys)
  local id = names.node_id(node)
  return resolve.entry(resolve.session(keys, { id }), id, parent_uris)
    or refusal.raise("not-found", "there is no node " .. json.quote(id))
end)

-- Creates or replaces a node.
register("kvclass_put", {}, { "NODE", "JSON" }, NOTE_OPTIONS, function(keys, options, node, raw)
  local id = names.node_id(node)
  local declared = document.read(id, raw)
  local header = round_trip.looks_resolved(raw) and redis.call("HGET", keys.nodes, id)
  if header then
    local entry = resolve.entry(resolve.session(keys, { id }), id, parent_uris)
    local resolved = document.read(id, entry)
    if round_trip.is_sent_back(id, declared, resolved, declarations.load(keys, id, header)) then
      return run(keys, "batch", {}, options)
    end
  end
  declared.id = id
  local named = lists.as_set(lists.keys(declared.class))
  for class in pairs(declared.parameter) do
    named[class] = true
  end
  class_names.refuse_typos(keys, named)
  return run(keys, "batch", { put = { declared } }, options)
end)

-- Deletes a node without children. FORCE true deletes `default` while hosts depend on it.
register("kvclass_delete", { "allow-oom" }, { "NODE" }, DELETION_OPTIONS,
  function(keys, options, node)
    local force = is_true(options, "force")
    return run(keys, "batch",
      { delete = { names.node_id(node) }, must_exist = true, force = force }, options)
  end)

-- Declares the class on the node, and clears its cancel.
register("kvclass_add_member", {}, { "CLASS", "NODE" }, NOTE_OPTIONS,
  function(keys, options, class, node)
    local request = { class = names.class(class), node = names.node_id(node) }
    class_names.refuse_typos(keys, { [request.class] = true })
    return run(keys, "add_member", request, options)
  end)

-- Takes the class from the node. If it would still be inherited, that needs CANCEL true.
register("kvclass_remove_member", { "allow-oom" }, { "CLASS", "NODE" }, REMOVAL_OPTIONS,
  function(keys, options, class, node)
    local request = { class = names.class(class), node = names.node_id(node) }
    request.cancel = is_true(options, "cancel")
    return run(keys, "remove_member", request, options)
  end)
