-- The one way to write: check the guards, draft the operation, check the draft, commit.
local access = require("access")
local bulk = require("bulk")
local change_steps = require("change_steps")
local commit = require("commit")
local draft = require("draft")
local edit_classes = require("edit_classes")
local edit_matches = require("edit_matches")
local edit_nodes = require("edit_nodes")
local edit_staged = require("edit_staged")
local history = require("history")
local json = require("json")
local lineage = require("lineage")
local lists = require("lists")
local policy = require("policy")
local refusal = require("refusal")

local write = {}

local OPERATIONS = {
  batch = edit_nodes.batch,
  add_member = edit_classes.add_member,
  remove_member = edit_classes.remove_member,
  set_members = edit_classes.set_members,
  delete_class = edit_classes.delete_class,
  rename_class = edit_classes.rename_class,
  put_facts = edit_matches.put_facts,
  rematch = edit_matches.rematch,
  stage = edit_staged.stage,
  reach = edit_staged.reach,
  complete = edit_staged.complete,
  withdraw = edit_staged.withdraw,
}

-- position: the store must be exactly there.  versions: id -> the tag of the node's last
-- change, or false for a node that must not exist.  since: {store, position}, which must
-- not have been undone.
local function check_guards(keys, head, guard)
  if guard.position and guard.position ~= head.position then
    refusal.raise("outdated", "the store changed while this write was being prepared; try again")
  end
  local since = guard.since
  if since and (since.store ~= head.store
    or not lineage.leads_to(keys.history, since.position, head.position)) then
    refusal.raise("outdated", "a restore or a failover has undone what this write rests on")
  end
  local ids = lists.keys(guard.versions or {})
  for i, version in ipairs(bulk.read("HMGET", keys.versions, ids)) do
    if version ~= guard.versions[ids[i]] then
      refusal.raise("outdated", ids[i] .. " changed while this write was being prepared; try again")
    end
  end
end

local function count_edits(d)
  local created, deleted = 0, 0
  for _, edit in ipairs(d.edits) do
    created = created + (edit.before and 0 or #edit.ids)
    deleted = deleted + (edit.after and 0 or #edit.ids)
  end
  d.reply.created, d.reply.deleted = json.integer(created), json.integer(deleted)
  d.reply.updated = json.integer(#d.edited_ids - created - deleted)
end

-- Gives the members of the reply as JSON texts. With `plan_only` nothing is stored, and the reply
-- has the `change` that history would have got.
function write.run(keys, operation, request, note, guard, plan_only)
  local head = history.head(keys)
  change_steps.check(keys, note)
  check_guards(keys, head, guard)
  -- In a freeze hosts go on reporting, and a rollout can still be undone.
  if not note.admin and operation ~= "put_facts" and operation ~= "withdraw" then
    access.refuse_if_frozen(keys)
  end
  local d = draft.new(keys)
  d.override = note.override
  OPERATIONS[operation](d, request)
  -- Most facts move their host nowhere, which leaves nothing to check.
  local checked = operation == "put_facts" and #d.edits == 0 and { change = false }
    or commit.check(d)
  local ledger = change_steps.plan(d, operation, request, note)
  local audit_override = note.is_public and policy.check(d, ledger and ledger.taken or {}, note)
  local revision, tag = head.revision, head.tag
  if plan_only then
    d.reply.change, d.reply.taken = checked.change or "[]", change_steps.encode_taken(ledger)
  elseif checked.change then
    note.ended = change_steps.encode_ended(ledger, note)
    revision, tag = commit.apply(d, checked, head, note)
  end
  if d.finish and not plan_only then -- What an operation stores outside the declarations.
    d.finish()
  end
  if not plan_only then
    local state = change_steps.store(keys, ledger, note, checked.change and revision, d.withdrawn)
    d.reply.state = state and json.quote(state)
  end
  if audit_override then
    audit_override(revision)
  end
  count_edits(d)
  d.reply.changed = tostring(checked.change ~= false)
  d.reply.revision, d.reply.tag = json.integer(revision), json.quote(tag)
  return d.reply
end

return write
