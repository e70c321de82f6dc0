-- Redis commands with any number of arguments.
local bulk = {}

-- `unpack` fails at 8,000 items. The number is even, so that fields stay with their values.
local CHUNK = 4000
bulk.CHUNK = CHUNK

function bulk.write(command, key, arguments)
  for first = 1, #arguments, CHUNK do
    redis.call(command, key, unpack(arguments, first, math.min(first + CHUNK - 1, #arguments)))
  end
end

function bulk.write_each(command, arguments_by_key)
  for key, arguments in pairs(arguments_by_key) do
    bulk.write(command, key, arguments)
  end
end

-- For commands that answer once for each argument: HMGET, SMISMEMBER.
function bulk.read(command, key, arguments)
  local replies = {}
  for first = 1, #arguments, CHUNK do
    local last = math.min(first + CHUNK - 1, #arguments)
    local chunk = redis.call(command, key, unpack(arguments, first, last))
    for i = 1, last - first + 1 do
      replies[first + i - 1] = chunk[i]
    end
  end
  return replies
end

function bulk.hash(key)
  local flat, map = redis.call("HGETALL", key), {}
  for i = 1, #flat, 2 do
    map[flat[i]] = flat[i + 1]
  end
  return map
end

return bulk
