-- The rules that a request must pass before it becomes a run. Each gives its reason for refusing.

local function unmet_prerequisites(request)
  local unmet = {}
  for _, tool in ipairs(request.prerequisites) do
    unmet[#unmet + 1] = not request.ledger['ok ' .. tool] and tool or nil
  end
  return unmet[1] and 'prerequisites ' .. table.concat(unmet, ' ')
end

local function ran_before_call_ended(request)
  local run = request.run
  if request.direct or run.kind ~= 'action' then
    return false
  end
  for _, fingerprint in ipairs(run.fingerprints) do
    if not request.ledger[fingerprint] and was_spent(run.ledger, fingerprint) then
      return true
    end
  end
  return request.rerun == 'never' and was_spent(run.ledger, run.tool)
end

local function refusal_of(request)
  local run, runs_once = request.run, request.rerun == 'never'
  if not run.ledger then
    return (request.prerequisites[1] or runs_once) and 'needs_call_id'
  end
  if ran_before_call_ended(request) then
    return 'call_ended'
  end
  local ran_before = runs_once and find_in(request.ledger, function(other)
    return other.tool == run.tool and not (other.id == request.repeats and may_run_again(other))
  end)
  return unmet_prerequisites(request) or ran_before and 'once_per_call'
end
