-- What each temporary change is to put back, and how other writes meet that.
--
--   temporary          each subject, with JSON: declaration -> [change id, the old text or false]
--   temporary:ID       the subjects on which that change has something to put back
--   temporary_parents  PARENT, a tab and NODE, for each parent that a node is to get back
--
-- A subject is a node's id, or class/NAME or attribute/NAME for settings. Declarations are those
-- of lua/flat.lua, and `name` for a rename. A ledger holds edits of these until they are stored.
local bulk = require("bulk")
local flat = require("flat")
local graph = require("graph")
local json = require("json")
local lists = require("lists")

local temporary = {}

-- These undo a node's coming into being, which is wrong once anything else has come to rest on it.
local OF_NEW_NODES = { "kind", "parent", "unclassified" }

function temporary.ledger(keys)
  return { keys = keys, texts = {}, held = {}, losers = {}, taken = {}, ended = {} }
end

local function load(ledger, subjects)
  for i, text in ipairs(bulk.read("HMGET", ledger.keys.temporary, subjects)) do
    if text and not ledger.texts[subjects[i]] then
      ledger.texts[subjects[i]] = text
    end
  end
end

-- Of a subject that has been loaded.
local function entries_of(ledger, subject)
  local text = ledger.texts[subject]
  ledger.held[subject] = ledger.held[subject] or text and cjson.decode(text) or {}
  return ledger.held[subject]
end

local function subjects_naming(ledger, name)
  local found, spelt = {}, string.sub(cjson.encode(name), 2, -2)
  for subject, text in pairs(bulk.hash(ledger.keys.temporary)) do
    if string.find(text, spelt, 1, true) then
      ledger.texts[subject], found[#found + 1] = text, subject
    end
  end
  return found
end

-- Passes a declaration to `owner`, with the oldest text, or ends its expiry if there is no owner.
local function take(ledger, entries, key, owner, old)
  local entry = entries[key]
  if entry then
    ledger.losers[entry[1]], old = true, entry[2]
  end
  entries[key] = owner and { owner, old } or nil
end

-- For history, so that a revert does not bring a temporary value back for good.
local function note_ended(ledger, subject, key, entry)
  ledger.ended[subject] = ledger.ended[subject] or {}
  ledger.ended[subject][key] = entry
end

local function new_node_keys(entries)
  local is_new = entries.kind and not entries.kind[2]
  return is_new and OF_NEW_NODES or { "unclassified" }
end

local function write(ledger, subject, replaced, owner, is_whole)
  if not (owner or ledger.texts[subject] or ledger.held[subject]) then
    return
  end
  local entries = entries_of(ledger, subject)
  for key, entry in pairs(not owner and next(replaced) and entries or {}) do
    if is_whole or replaced[key] ~= nil then
      note_ended(ledger, subject, key, entry)
    end
  end
  local also = is_whole and lists.keys(entries) or not owner and new_node_keys(entries) or {}
  for _, key in ipairs(also) do
    if entries[key] then
      take(ledger, entries, key, owner)
    end
  end
  for key, old in pairs(replaced) do
    take(ledger, entries, key, owner, old)
  end
end

local function release(ledger, subject, id)
  local entries, heir = entries_of(ledger, subject), nil
  for _, entry in pairs(entries) do
    heir = entry[1] ~= id and entry[1] or heir
  end
  for _, key in ipairs(heir and new_node_keys(entries) or {}) do
    if entries[key] and entries[key][1] == id then
      entries[key][1], ledger.losers[heir] = heir, true
    end
  end
  for key, entry in pairs(entries) do
    entries[key] = entry[1] ~= id and entry or nil
  end
end

-- Forgets all that a change was to put back.
function temporary.release(ledger, id)
  local subjects = redis.call("SMEMBERS", ledger.keys.temporary_of .. id)
  load(ledger, subjects)
  for _, subject in ipairs(subjects) do
    release(ledger, subject, id)
  end
end

local function follow_rename(ledger, from, to, owner)
  load(ledger, { from, to })
  write(ledger, to, {}, nil, true)
  local entries = entries_of(ledger, from)
  for _, entry in pairs(entries) do
    ledger.losers[entry[1]] = true
  end
  ledger.held[from], ledger.held[to] = {}, entries
  take(ledger, entries, "name", owner, json.quote(from))
  for _, subject in ipairs(subjects_naming(ledger, json.quote(from))) do
    local entry = entries_of(ledger, subject).parent
    if entry and entry[2] then
      local parents = cjson.decode(entry[2])
      for i, parent in ipairs(parents) do
        parents[i] = parent == from and to or parent
      end
      entry[2], ledger.losers[entry[1]] = json.quote_list(parents), true
    end
  end
end

-- With no `to`, the class is gone, and no expiry brings it back.
local function follow_class(ledger, from, to)
  for _, subject in ipairs(subjects_naming(ledger, from)) do
    local entries = entries_of(ledger, subject)
    for _, key in ipairs(lists.keys(entries)) do
      local new_key, entry = flat.for_class(key, from, to or ""), entries[key]
      if new_key then
        take(ledger, entries, key)
        entries[new_key] = to and entry or nil
        if not to then
          note_ended(ledger, subject, key, entry)
        end
      end
    end
  end
end

-- Of one edit, without what only follows from the write's renames.
local function replaced_by(d, edit)
  local replaced = flat.replaced_by_edit(edit)
  if replaced.parent and #d.renames > 0 then
    local parents = cjson.decode(replaced.parent)
    for _, rename in ipairs(d.renames) do
      for i, parent in ipairs(parents) do
        parents[i] = parent == rename.from and rename.to or parent
      end
    end
    if edit.after and json.quote_list(parents) == json.quote_list(edit.after.parent) then
      replaced.parent = nil
    end
  end
  return replaced
end

local function write_nodes(ledger, d, owner, undone)
  local renamed = {}
  for _, rename in ipairs(d.renames) do
    renamed[rename.from], renamed[rename.to] = true, true
    follow_rename(ledger, rename.from, rename.to, owner)
  end
  load(ledger, d.edited_ids)
  for _, edit in ipairs(d.edits) do
    local replaced
    for _, id in ipairs(edit.ids) do
      if undone and edit.after then
        release(ledger, id, undone)
      elseif not renamed[id] and (owner or ledger.texts[id]) then
        replaced = replaced or replaced_by(d, edit)
        if next(replaced) then
          write(ledger, id, replaced, owner, not (edit.before and edit.after))
        end
      end
    end
  end
end

local function write_settings(ledger, prefix, changes, owner)
  for _, change in ipairs(changes) do
    load(ledger, { prefix .. change.name })
    write(ledger, prefix .. change.name, flat.replaced_settings(change), owner, not change.after)
  end
end

-- A write of the value that stands makes no edit, so it says what it means to write.
local function write_named(ledger, d, named, owner)
  load(ledger, named.node)
  for _, subject in ipairs(named.node) do
    local entries = ledger.texts[subject] and entries_of(ledger, subject) or {}
    local is_meant = next(entries) and not (named.if_unedited and d.edited[subject] ~= nil)
      and not (named.unless_cancelled
        and redis.call("SISMEMBER", d.keys.cancelled .. named.unless_cancelled, subject) == 1)
    for _, key in ipairs(is_meant and named.key or {}) do
      if entries[key] and entries[key][1] ~= owner then
        lists.append(ledger.taken, subject, key)
        write(ledger, subject, { [key] = false }, owner)
        -- An extension must also outlast the node's creation.
        for _, other in ipairs(owner and new_node_keys(entries) or {}) do
          if entries[other] then
            take(ledger, entries, other, owner)
          end
        end
      end
    end
  end
end

local function named_by(operation, request, note, owner)
  if operation == "add_member" or operation == "remove_member" then
    return { { node = { request.node }, key = { "class\t" .. request.class } } }
  elseif operation == "set_members" then
    local key = { "class\t" .. request.class }
    -- A whole list may only have been read and sent back.
    local added = (owner or not request.replace) and request.member or {}
    return {
      { node = added, key = key, unless_cancelled = request.class },
      { node = request.remove or {}, key = key },
    }
  end
  return note.named or {}
end

-- Notes in the ledger what a draft does to the expiries. `ledger.taken` gets the declarations
-- whose expiry it ends or extends without editing them.
function temporary.follow(ledger, d, operation, request, note)
  local owner = note.is_temporary and note.change_id or nil
  if not owner and (operation == "delete_class" or operation == "rename_class") then
    follow_class(ledger, request.class, request.to)
  else
    write_nodes(ledger, d, owner, note.undoes and note.change_id)
  end
  if not note.undoes then
    write_settings(ledger, "class/", d.class_changes, owner)
    -- The marks that come with a class's new name stay, since history has values under it.
    write_settings(ledger, "attribute/", d.attribute_changes, operation ~= "rename_class" and owner)
    for _, named in ipairs(named_by(operation, request, note, owner)) do
      write_named(ledger, d, named, owner)
    end
  end
end

-- The links of `temporary_parents` that start at `parent`: all, or the first `count`.
function temporary.links_from(keys, parent, count)
  return redis.call("ZRANGEBYLEX", keys.temporary_parents, "[" .. parent .. "\t",
    "(" .. parent .. "\n", "LIMIT", 0, count or -1)
end

local function links_to(subject, entries)
  if not entries.parent or entries.kind and not entries.kind[2] then
    return {}
  end
  local links = cjson.decode(entries.parent[2] or "[]")
  links[1] = links[1] or graph.DEFAULT
  for i, parent in ipairs(links) do
    links[i] = parent .. "\t" .. subject
  end
  return links
end

function temporary.store(ledger)
  local keys, kept, emptied, left, joined = ledger.keys, {}, {}, {}, {}
  local unlinked, linked = {}, {}
  local function note_owners(sets, subject, entries)
    for _, entry in pairs(entries) do
      local list = sets[keys.temporary_of .. entry[1]]
      if not (list and list[#list] == subject) then
        lists.append(sets, keys.temporary_of .. entry[1], subject)
      end
    end
  end
  for subject, entries in pairs(ledger.held) do
    local text = ledger.texts[subject]
    local stored = text and cjson.decode(text) or {}
    note_owners(left, subject, stored)
    note_owners(joined, subject, entries)
    lists.extend(unlinked, links_to(subject, stored))
    for _, link in ipairs(links_to(subject, entries)) do
      lists.extend(linked, { "0", link })
    end
    if next(entries) then
      kept[#kept + 1] = subject
      kept[#kept + 1] = cjson.encode(entries)
    elseif text then
      emptied[#emptied + 1] = subject
    end
  end
  bulk.write("HSET", keys.temporary, kept)
  bulk.write("HDEL", keys.temporary, emptied)
  bulk.write_each("SREM", left)
  bulk.write_each("SADD", joined)
  bulk.write("ZREM", keys.temporary_parents, unlinked)
  bulk.write("ZADD", keys.temporary_parents, linked)
end

return temporary
