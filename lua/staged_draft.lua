-- What a draft does to staged changes. `d.staged` lists them all, each as
--
--   id, is_new, has_ended
--   parents  the nodes under which its edits move hosts, as a set
--   edits    node -> the new text of its edit, or false; only where the draft changes that
--   reached  host -> whether it is reached; only where the draft changes that
local bulk = require("bulk")
local json = require("json")
local lists = require("lists")
local staged = require("staged")

local staged_draft = {}

function staged_draft.add(d, id)
  local change = { id = id, edits = {}, reached = {} }
  change.parents = lists.as_set(redis.call("SMEMBERS", d.keys.staged_parents .. id))
  for parent in pairs(change.parents) do
    d.staged_parents[parent] = change
  end
  d.staged[#d.staged + 1] = change
  return change
end

function staged_draft.load(d)
  d.staged, d.staged_parents, d.decoded = {}, {}, {}
  for _, id in ipairs(lists.sort(redis.call("SMEMBERS", d.keys.staged))) do
    staged_draft.add(d, id)
  end
end

function staged_draft.find(d, id)
  for _, change in ipairs(d.staged) do
    if change.id == id then
      return change
    end
  end
end

-- The edit in `text`, which may be false.
function staged_draft.decode(d, text)
  return text and staged.decode(text, d.decoded)
end

function staged_draft.old_edit(d, change, id)
  return staged_draft.decode(d, redis.call("HGET", d.keys.staged_edits .. change.id, id))
end

function staged_draft.new_edit(d, change, id)
  if change.edits[id] == nil then
    return staged_draft.old_edit(d, change, id)
  end
  return staged_draft.decode(d, change.edits[id])
end

-- The text of each edit of the change, with the nodes that have it once the draft is stored.
function staged_draft.nodes_by_edit(d, change)
  local texts, by_edit = bulk.hash(d.keys.staged_edits .. change.id), {}
  for id, text in pairs(change.edits) do
    texts[id] = text or nil
  end
  for id, text in pairs(texts) do
    lists.append(by_edit, text, id)
  end
  return by_edit
end

function staged_draft.find_parents(d, change)
  change.parents, change.has_new_parents = {}, true
  for text in pairs(staged_draft.nodes_by_edit(d, change)) do
    for _, parent in ipairs(staged_draft.decode(d, text).after.parent or {}) do
      change.parents[parent] = true
    end
  end
end

function staged_draft.finish(d, change)
  change.has_ended, change.parents, change.edits, change.reached = true, {}, {}, {}
  for _, id in ipairs(redis.call("HKEYS", d.keys.staged_edits .. change.id)) do
    change.edits[id] = false
  end
  for _, host in ipairs(redis.call("SMEMBERS", d.keys.reached .. change.id)) do
    change.reached[host] = false
  end
end

local function encode_side(by_edit, hosts)
  local edits = {}
  for text, ids in pairs(by_edit) do
    edits[#edits + 1] = '{"node":' .. json.quote_list(ids) .. "," .. string.sub(text, 2)
  end
  return '{"edit":[' .. table.concat(edits, ",") .. '],"reached":' .. json.quote_list(hosts) .. "}"
end

-- The whole change, as the `after` of a history item.
function staged_draft.encode_whole(d, change)
  return encode_side(staged_draft.nodes_by_edit(d, change),
    redis.call("SMEMBERS", d.keys.reached .. change.id))
end

local function leaving_and_joining(change)
  local leaving, joining = {}, {}
  for host, is_reached in pairs(change.reached) do
    local hosts = is_reached and joining or leaving
    hosts[#hosts + 1] = host
  end
  return leaving, joining
end

-- Adds to `items` the history item of each change that the draft alters, with only what differs.
function staged_draft.encode(d, items)
  for _, change in ipairs(d.staged) do
    if change.has_ended or next(change.edits) or next(change.reached) then
      local ids, gone, come = lists.keys(change.edits), {}, {}
      for i, old in ipairs(bulk.read("HMGET", d.keys.staged_edits .. change.id, ids)) do
        if old then
          lists.append(gone, old, ids[i])
        end
        if change.edits[ids[i]] then
          lists.append(come, change.edits[ids[i]], ids[i])
        end
      end
      local leaving, joining = leaving_and_joining(change)
      items[#items + 1] = '{"staged_id":' .. json.quote(change.id)
        .. ',"before":' .. (change.is_new and "null" or encode_side(gone, leaving))
        .. ',"after":' .. (change.has_ended and "null" or encode_side(come, joining)) .. "}"
    end
  end
end

local function store(keys, change)
  local id, set, unset = change.id, {}, {}
  for node, text in pairs(change.edits) do
    lists.extend(text and set or unset, { node, text or nil })
  end
  bulk.write("HSET", keys.staged_edits .. id, set)
  bulk.write("HDEL", keys.staged_edits .. id, unset)
  local leaving, joining = leaving_and_joining(change)
  bulk.write("SREM", keys.reached .. id, leaving)
  bulk.write("SADD", keys.reached .. id, joining)
  if change.has_new_parents then
    redis.call("UNLINK", keys.staged_parents .. id)
    bulk.write("SADD", keys.staged_parents .. id, lists.keys(change.parents))
  end
  if change.is_new then
    redis.call("SADD", keys.staged, id)
  end
end

function staged_draft.store(d)
  local keys = d.keys
  for _, change in ipairs(d.staged) do
    local id = change.id
    if change.has_ended then
      redis.call("SREM", keys.staged, id)
      redis.call("UNLINK", keys.staged_edits .. id, keys.reached .. id, keys.staged_parents .. id)
    else
      store(keys, change)
    end
  end
end

return staged_draft
