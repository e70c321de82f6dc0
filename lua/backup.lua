-- The steps of a restore that must be atomic. A store is built under PREFIX:staging:ID, and
-- PREFIX:staging:owner holds the ID of the newest restore, which alone may go on.
local access = require("access")
local change_records = require("change_records")
local history = require("history")
local key_names = require("keys")
local policy = require("policy")
local refusal = require("refusal")
local json = require("json")

local function refuse(detail)
  return { json.sorted_hash({ refused = '"conflict"', detail = json.quote(detail) }) }
end

local function register(name, flags, action)
  redis.register_function({
    function_name = name,
    flags = flags,
    callback = function(prefixes, arguments)
      if redis.call("GET", prefixes[1] .. ":staging:owner") ~= table.remove(arguments, 1) then
        return refuse("another restore has taken over, or Redis lost this one; nothing changed")
      end
      return action(prefixes[1], arguments)
    end,
  })
end

-- ID, KEY... Clears what earlier restores left.
register("kvclass_restore_clear", { "allow-oom" }, function(_, names)
  return redis.call("UNLINK", unpack(names))
end)

-- ID, then for each command the number of its words, and those. They share one sync of the disk.
register("kvclass_restore_run", {}, function(_, words)
  local at = 1
  while at <= #words do
    local last = at + tonumber(words[at])
    redis.call(unpack(words, at + 1, last))
    at = last + 1
  end
  return #words
end)

local function live_and_staged(prefix, staging)
  local live, staged, seen, cursor = {}, {}, {}, "0"
  local any_staging, own = prefix .. ":staging:", staging .. ":"
  repeat
    local scan = redis.call("SCAN", cursor, "MATCH", prefix .. ":*", "COUNT", 10000)
    cursor = scan[1]
    for _, name in ipairs(scan[2]) do
      if string.sub(name, 1, #any_staging) ~= any_staging then
        live[#live + 1] = name
      elseif not seen[name] and string.sub(name, 1, #own) == own then
        seen[name], staged[#staged + 1] = true, name
      end
    end
  until cursor == "0"
  return live, staged
end

-- The last job id that the store has given out, or -1 if it has lost track. Kept in `meta`, it
-- also tells the script of jobs that there was a restore.
local function last_job(prefix, keys)
  local carried = tonumber(redis.call("HGET", keys.meta, "last_job_before") or 0)
  local own = tonumber(redis.call("HGET", prefix .. ":jobs:meta", "last_id") or 0)
  if redis.call("EXISTS", keys.nodes) == 0 or (carried < 0 and own == 0) then
    return -1
  end
  return math.max(carried, own)
end

-- ID, STAGING, FORCE. Puts the staged store in place of the live one.
register("kvclass_restore_swap", {}, function(prefix, arguments)
  local staging, keys = arguments[1], key_names.under(prefix)
  if arguments[2] ~= "1" and redis.call("EXISTS", keys.nodes) == 1 then
    return refuse("the store has gained nodes meanwhile; force=true replaces them")
  end
  local head, refused = refusal.catch(history.head, key_names.under(staging))
  -- The mark is staged last, so a replica that took over too early lacks it.
  if refused or redis.call("HDEL", key_names.under(staging).meta, "whole") == 0 then
    return refuse("Redis lost the staged store; nothing changed")
  end
  if tonumber(head.format) < tonumber(redis.call("HGET", keys.meta, "format") or 0) then
    return refuse("the store has a newer format than this gateway; nothing changed")
  end
  access.carry_over(keys, key_names.under(staging))
  policy.carry_over(keys, key_names.under(staging))
  change_records.pause_all(key_names.under(staging))
  redis.call("HSET", key_names.under(staging).meta,
    "last_job_before", json.integer(last_job(prefix, keys)))
  local live, staged = live_and_staged(prefix, staging)
  -- First, since an ACL may forbid it. No subscriber can act before this function ends.
  history.publish(keys, head.revision, head.tag, {})
  if redis.acl_check_cmd and not redis.acl_check_cmd("RENAME", staged[1], keys.meta) then
    return refuse("this Redis user may not use RENAME")
  end
  for first = 1, #live, 1000 do
    redis.call("UNLINK", unpack(live, first, math.min(first + 999, #live)))
  end
  for _, name in ipairs(staged) do
    redis.call("RENAME", name, prefix .. string.sub(name, #staging + 1))
  end
  return redis.call("UNLINK", prefix .. ":staging:owner")
end)
