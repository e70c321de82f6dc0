-- Plans the classes of many new hosts together. Where nothing is cancelled, a host is in all that
-- its parents give, so classes that come from the same parents share one list of hosts.
local draft = require("draft")
local graph = require("graph")
local lists = require("lists")

local new_members = {}

local function cancels_any(states)
  for _, is_in in pairs(states) do
    if not is_in then
      return true
    end
  end
  return false
end

-- `join` maps a class to the hosts that join it.
function new_members.begin(g, join)
  return { g = g, join = join, cancels = {}, hosts_under = {}, joins = 0 }
end

-- Tells whether it takes the edit. It leaves all but new hosts for which nothing is cancelled.
function new_members.add(arrivals, edit)
  local g, node, cancels = arrivals.g, edit.after, arrivals.cancels
  if edit.before or #edit.ids ~= 1 or node.kind ~= "host" or cancels_any(node.class) then
    return false
  end
  local links = graph.links(node)
  for i = 1, #links do
    if cancels[links[i]] == nil then
      cancels[links[i]] = cancels_any(graph.class_view(g, links[i]))
    end
    if cancels[links[i]] then
      return false
    end
  end
  for i = 1, #links do
    lists.append(arrivals.hosts_under, links[i], edit.ids[1])
  end
  for class in pairs(node.class) do
    if not graph.inherits(g, links, class) then
      arrivals.joins = arrivals.joins + 1
      lists.append(arrivals.join, class, edit.ids[1])
    end
  end
  return true
end

local function hosts_under_any(hosts_under, parents)
  local hosts, count, seen = {}, 0, {}
  for _, parent in ipairs(parents) do
    local children = hosts_under[parent]
    for i = 1, #children do
      if not seen[children[i]] then
        count = count + 1
        hosts[count], seen[children[i]] = children[i], true
      end
    end
  end
  return hosts
end

function new_members.finish(d, arrivals, steps_per_join)
  draft.spend(d, steps_per_join * arrivals.joins)
  local givers, hosts_by_givers = {}, {}
  for parent in pairs(arrivals.hosts_under) do
    for class in pairs(graph.class_view(arrivals.g, parent)) do
      lists.append(givers, class, parent)
    end
  end
  for class, parents in pairs(givers) do
    local key = table.concat(parents, " ")
    local hosts = hosts_by_givers[key] or hosts_under_any(arrivals.hosts_under, parents)
    hosts_by_givers[key] = hosts
    draft.spend(d, steps_per_join * #hosts)
    lists.append_all(arrivals.join, class, hosts)
  end
end

return new_members
