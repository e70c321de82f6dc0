-- Lists and sets of names.
local lists = {}

local function bytewise(left, right)
  for i = 1, math.min(#left, #right) do
    local a, b = string.byte(left, i), string.byte(right, i)
    if a ~= b then
      return a < b
    end
  end
  return #left < #right
end

-- `<` follows the server's locale, and listings must not. Nil where `<` will do.
function lists.comparison()
  local capital, small = "B", "a"
  return capital > small and bytewise or nil
end

function lists.sort(names)
  table.sort(names, lists.comparison())
  return names
end

function lists.keys(map)
  local names = {}
  for name in pairs(map) do
    names[#names + 1] = name
  end
  return names
end

function lists.sorted_keys(map)
  return lists.sort(lists.keys(map))
end

function lists.as_set(names)
  local set = {}
  for i = 1, #names do
    set[names[i]] = true
  end
  return set
end

function lists.append(lists_by_key, key, item)
  local list = lists_by_key[key]
  if list then
    list[#list + 1] = item
  else
    lists_by_key[key] = { item }
  end
end

function lists.extend(list, items)
  local count = #list
  for i = 1, #items do
    list[count + i] = items[i]
  end
  return list
end

function lists.append_all(lists_by_key, key, items)
  local list = lists_by_key[key]
  if list and #items == 1 then -- As for each class of each host of an import.
    list[#list + 1] = items[1]
  else
    lists_by_key[key] = lists.extend(list or {}, items)
  end
end

function lists.split(text)
  local names = {}
  for name in string.gmatch(text, "[^ ]+") do
    names[#names + 1] = name
  end
  return names
end

-- For messages: "a, b, c and 7 more".
function lists.some(names, most)
  if #names <= most then
    return table.concat(names, ", ")
  end
  return string.format("%s and %d more", table.concat(names, ", ", 1, most), #names - most)
end

return lists
