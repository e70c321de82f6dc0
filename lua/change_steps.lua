-- The part of a write that concerns stored changes: its own record's move, which is atomic with
-- it, and the changes that it ends.
local change_records = require("change_records")
local json = require("json")
local lists = require("lists")
local temporary = require("temporary")

local change_steps = {}

-- These only move hosts by their facts, or mark the hosts that a staged change has reached.
local DECLARE_NOTHING = { put_facts = true, rematch = true, stage = true, reach = true }

local function move_of(note)
  return type(note.move) == "table" and note.move or nil
end

function change_steps.check(keys, note)
  if move_of(note) then
    change_records.check(keys, note.move)
  end
end

-- Gives the ledger of lua/temporary.lua, or nothing if no expiry is concerned. Stores nothing.
function change_steps.plan(d, operation, request, note)
  if DECLARE_NOTHING[operation]
    or not (note.is_temporary or redis.call("EXISTS", d.keys.temporary) == 1) then
    return
  end
  local ledger = temporary.ledger(d.keys)
  temporary.follow(ledger, d, operation, request, note)
  return ledger
end

function change_steps.encode_taken(ledger)
  local taken = {}
  for subject, declarations in pairs(ledger and ledger.taken or {}) do
    taken[subject] = json.quote_list(lists.sort(declarations))
  end
  return json.sorted_hash(taken)
end

-- The temporary declarations that the write replaces for good, as JSON, if there are any.
function change_steps.encode_ended(ledger, note)
  return ledger and not note.undoes and next(ledger.ended) and cjson.encode(ledger.ended) or nil
end

-- Gives the state that the move leads to.
function change_steps.store(keys, ledger, note, revision, withdrawn)
  local move = move_of(note)
  if move and not (move.partial or change_records.UNFINISHED[move.state]) then
    ledger = ledger or temporary.ledger(keys)
    temporary.release(ledger, move.id)
  end
  if ledger then
    temporary.store(ledger)
  end
  local function has_expiry(id)
    return redis.call("EXISTS", keys.temporary_of .. id) == 1
  end
  for id in pairs(ledger and ledger.losers or {}) do
    local state = not (move and id == move.id) and change_records.state(keys, id)
    if state == "temporary" and not has_expiry(id) then
      change_records.stop(keys, id, "done", "superseded", "later writes left nothing to undo"
        .. (move and "; the last was the change " .. move.id or ""), note.actor, revision)
    elseif state then
      change_records.outdate(keys, id)
    end
  end
  for _, id in ipairs(withdrawn or {}) do
    if change_records.state(keys, id) then
      change_records.stop(keys, id, "aborted", "overridden",
        "a write with override edited the same declarations", note.actor, revision)
    end
  end
  if move then
    if move.state == "temporary" and not has_expiry(move.id) then
      move.state = "done"
    end
    change_records.move(keys, move, revision)
    return move.state
  end
end

return change_steps
