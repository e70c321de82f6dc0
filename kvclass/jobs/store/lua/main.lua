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
  run = intake.run, dispatch = intake.dispatch, pass = intake.pass, skip = intake.skip,
  take_turn = intake.take_turn,
  claim = work.claim, report = work.report, retry = work.retry, delete_job = work.delete,
  put_state = work.put_state, delete_state = work.delete_state,
}
-- `unpack` has a limit; a report reads its further arguments itself.
local MOST_ARGUMENTS = 1000

return function()
  if not base.store then
    return base.refusal("unavailable",
      "the store is empty; restore it, or restart the gateway to start anew")
  end
  local name = ARGV[1]
  if WRITES[name] then
    rebuild()
  end
  return (READS[name] or WRITES[name])(unpack(ARGV, 2, math.min(#ARGV, MOST_ARGUMENTS)))
end
