-- Refusals carry a code from kvclass/errors.py. All are raised before a write's first change.
local refusal = {}

-- `extra` maps a member of the problem document to its JSON text.
function refusal.raise(code, detail, extra)
  error({ refused = code, detail = detail, extra = extra }, 0)
end

-- Gives the result of `action`, or nil and the refusal. Any other error passes through.
function refusal.catch(action, ...)
  local succeeded, result = pcall(action, ...)
  if succeeded then
    return result
  end
  if type(result) == "table" and result.refused then
    return nil, result
  end
  error(result, 0)
end

return refusal
