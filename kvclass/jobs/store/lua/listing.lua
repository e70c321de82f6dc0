-- Reading jobs.
local base = require("base")
local lines = require("lines")

local key = base.key
local listing = {}

local PLACES_PER_READ = 200

listing.one = base.on_job(function(job)
  return { cjson.encode(job), redis.call("HGET", key("packs"), job.pack),
    redis.call("HGET", key("reports"), job.id) }
end)

local function of_host(queue, host, status, count, before)
  local found, below = {}, lines.place(host, before)
  repeat
    local places = redis.call("ZREVRANGEBYLEX", key("by_host"), "(" .. below, "[" .. host .. " ",
      "LIMIT", 0, PLACES_PER_READ)
    for _, place in ipairs(places) do
      local job = #found < count and base.read("records", lines.id_at(place))
      if job and (queue == "" or job.queue == queue) and (status == "" or job.status == status) then
        found[#found + 1] = cjson.encode(job)
      end
      below = place
    end
  until #found == count or #places < PLACES_PER_READ
  return found
end

local function of_any_host(queue, status, count, before)
  local ids, found = {}, {}
  for _, name in ipairs(queue == "" and base.queue_names() or { queue }) do
    for _, each in ipairs(status == "" and base.STATUSES or { status }) do
      for _, id in ipairs(redis.call("ZREVRANGEBYSCORE", key("status", name, each),
        "(" .. before, "-inf", "LIMIT", 0, count)) do
        ids[#ids + 1] = tonumber(id)
      end
    end
  end
  table.sort(ids)
  for i = #ids, math.max(1, #ids - count + 1), -1 do
    found[#found + 1] = redis.call("HGET", key("records"), base.whole(ids[i])) or nil
  end
  return found
end

-- Newest first. An empty filter lets all through.
function listing.page(queue, host, status, count, before)
  if host ~= "" then
    return of_host(queue, host, status, tonumber(count), before)
  end
  return of_any_host(queue, status, tonumber(count), before)
end

return listing
