-- Whether a position still leads to the store's. A restore or a failover can undo revisions, and
-- later ones then take their numbers, under other tags. The script of jobs uses this too.
local lineage = {}

function lineage.revision_of(position)
  return tonumber(string.match(position, "^%d+"))
end

-- Positions are "REV-TAG". What history no longer keeps is taken on trust.
function lineage.leads_to(history_key, earlier, present)
  if lineage.revision_of(earlier) >= lineage.revision_of(present) then
    return earlier == present
  end
  local revision, tag = string.match(earlier, "^(%d+)-(.*)$")
  local entry = redis.call("XRANGE", history_key, revision .. "-0", revision .. "-0")[1]
  return not entry or entry[2][2] == tag -- The tag is an entry's first field.
end

return lineage
