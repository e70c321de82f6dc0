-- Takes a store to a newer format in one step. kvclass/store/upgrade.py works out the edits.
local internal = require("internal")
local refusal = require("refusal")

-- READS, as JSON: each a command with the reply that the edits rest on. WRITES: the commands.
internal.register("kvclass_upgrade", { "allow-oom" }, function(_, arguments)
  local writes = cjson.decode(arguments[2])
  for _, read in ipairs(cjson.decode(arguments[1])) do
    if (redis.call(unpack(read.command)) or cjson.null) ~= read.reply then
      refusal.raise("outdated", "the store changed while its upgrade was being prepared")
    end
  end
  for _, command in ipairs(writes) do
    redis.call(unpack(command))
  end
  return #writes
end)
