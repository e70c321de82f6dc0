-- The work that rules leave for gateways, since Lua cannot evaluate a match.
--
--   meta.rules_changed  the last revision that changed a rule, or the order of rule groups
--   meta.rules_applied  every host has been matched against the rules of this revision
--   unsettled           hosts that are yet to be matched, although the rules did not change
--   held_back           hosts that could not take the groups they match; each edit tries them again
local access = require("access")
local bulk = require("bulk")
local refusal = require("refusal")

local rules = {}

function rules.changed_at(keys)
  return tonumber(redis.call("HGET", keys.meta, "rules_changed") or -1)
end

function rules.applied_at(keys)
  return tonumber(redis.call("HGET", keys.meta, "rules_applied") or -1)
end

-- Whether no host is waiting to be matched.
function rules.are_settled(keys)
  return rules.changed_at(keys) <= rules.applied_at(keys)
    and redis.call("EXISTS", keys.unsettled) == 0
end

-- A gateway's matching holds only if the rules are still those of the revision that it used.
function rules.require_unchanged(keys, revision)
  if rules.changed_at(keys) > revision then
    refusal.raise("outdated", "the rules changed while hosts were being matched; try again")
  end
end

local function has_rule_field(part)
  return part and (part.field.match or part.field.priority)
end

local function changes_rules(keys, edit, rules_exist)
  local is_rule = (edit.before and edit.before.field.match)
    or (edit.after and edit.after.field.match)
  if is_rule and (has_rule_field(edit.gone) or has_rule_field(edit.come)) then
    return true
  end
  -- A matching group is skipped when it is above another, so their ancestry counts too.
  -- That may lead through a host, and on to the groups which it matches.
  return rules_exist and edit.before and edit.come and (edit.come.parent or edit.come.matched)
    and #edit.ids == 1
    and (is_rule or redis.call("SISMEMBER", keys.parents, edit.ids[1]) == 1)
end

-- Notes what a committed draft leaves to be matched.
function rules.follow(d, revision)
  local keys = d.keys
  local rules_exist, changed = rules.changed_at(keys) >= 0, false
  for _, edit in ipairs(d.edits) do
    changed = changed or changes_rules(keys, edit, rules_exist)
  end
  if changed then
    redis.call("HSET", keys.meta, "rules_changed", string.format("%d", revision))
  end
  if rules_exist and not d.is_matched and redis.call("EXISTS", keys.held_back) == 1 then
    redis.call("SUNIONSTORE", keys.unsettled, keys.unsettled, keys.held_back)
    redis.call("DEL", keys.held_back)
  end
  for _, edit in ipairs((rules_exist or changed) and not d.is_matched and d.edits or {}) do
    if not edit.after or edit.come.kind == "group" then
      bulk.write("SREM", keys.unsettled, edit.ids)
    elseif edit.come.kind or edit.come.matched then
      bulk.write("SADD", keys.unsettled, edit.ids)
    end
  end
end

-- Gives a test of whether a lookup must leave a node to a gateway: nobody has classified it,
-- or its matches may be out of date.
function rules.needs_gateway(keys)
  local any_waits = redis.call("EXISTS", keys.unsettled, keys.held_back) > 0
    and not access.is_frozen(keys)
  return function(id, node)
    return (node.unclassified and #node.matched == 0)
      or (any_waits and (redis.call("SISMEMBER", keys.unsettled, id) == 1
        or redis.call("SISMEMBER", keys.held_back, id) == 1))
  end
end

return rules
