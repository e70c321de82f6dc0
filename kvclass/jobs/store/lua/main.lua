-- luacheck: read globals ARGV
-- The script's one key is the store's prefix, and its first argument names an action.
local base = require("base")
local files = require("files")
local intake = require("intake")
local listing = require("listing")
local queues = require("queues")
local rebuild = require("rebuild")
local work = require("work")

local READS = {
  queue = queues.one, queues = queues.all, job = listing.one, jobs = listing.page,
  state = work.state,
}
local WRITES = {
  put_file = files.put, put_queue = queues.put, delete_queue = queues.delete,
  pause = queues.pause, confirm = queues.confirm,
  run = intake.run, claim = work.claim, report = work.report, retry = work.retry,
  delete_job = work.delete, put_state = work.put_state, delete_state = work.delete_state,
}
-- These first name the store that they were worked out from, and give 0 on any other. A restore
-- may bring back the same cursor without the revisions after it.
local DISPATCHING = {
  dispatch = intake.dispatch, pass = intake.pass, skip = intake.skip, take_turn = intake.take_turn,
}
-- `unpack` has a limit; a report reads its further arguments itself.
local MOST_ARGUMENTS = 1000

return function()
  if not base.store then
    return base.refusal("unavailable",
      "the store is empty; restore it, or restart the gateway to start anew")
  end
  local name, first = ARGV[1], 2
  if DISPATCHING[name] then
    if ARGV[2] ~= base.store then
      return 0
    end
    first = 3
  end
  -- Also before a read, which must show that a restore has paused the queues.
  if not READS[name] or redis.call("EXISTS", base.key("queues")) == 1 then
    rebuild()
  end
  local action = READS[name] or WRITES[name] or DISPATCHING[name]
  return action(unpack(ARGV, first, math.min(#ARGV, MOST_ARGUMENTS)))
end
