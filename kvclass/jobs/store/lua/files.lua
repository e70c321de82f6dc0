-- Files by their SHA-256.
local base = require("base")

local key = base.key
local files = {}

-- Long enough for a push to finish, and for a worker to fetch what it was told to run.
local GRACE_MILLISECONDS = 3600 * 1000

local function names_in(text)
  return string.gmatch(text or "", "%x+")
end

local function collect()
  local old = redis.call("ZRANGEBYSCORE", key("loose_files"), "-inf",
    base.whole(base.now - GRACE_MILLISECONDS))
  if #old == 0 then
    return
  end
  local used = table.concat(redis.call("HVALS", key("queue_files")), " ")
  for _, sha in ipairs(old) do
    redis.call("ZREM", key("loose_files"), sha)
    if not string.find(used, sha, 1, true) then
      redis.call("HDEL", key("files"), sha)
    end
  end
end

local function loosen(sha)
  redis.call("ZADD", key("loose_files"), base.whole(base.now), sha)
end

function files.put(sha, data)
  redis.call("HSET", key("files"), sha, data)
  loosen(sha)
  collect()
  return 1
end

function files.missing(names)
  local missing = {}
  for sha in names_in(names) do
    if redis.call("HEXISTS", key("files"), sha) == 0 then
      missing[#missing + 1] = sha
    end
  end
  return missing
end

-- Without `names`, the queue uses none any more.
function files.use(queue, names)
  for sha in names_in(redis.call("HGET", key("queue_files"), queue)) do
    loosen(sha)
  end
  if names then
    redis.call("HSET", key("queue_files"), queue, names)
  else
    redis.call("HDEL", key("queue_files"), queue)
  end
  collect()
end

return files
