-- Stores an outcome. Invariant: the first true outcome wins; only an unknown or provisional one is
-- ever replaced. `by` is "attempt", "answer" (a Zap) or "person".
-- Returns whether it was stored, then the record, or for an attempt only the run's status.

use_reserve()
local run, raw = load_run(input.id)
if not run then
  return false
end
local function reply(stored)
  return {stored, input.by == 'attempt' and run.status or raw}
end

if run.finished_by == input.token then
  return reply(1)
end

local open = run.status == 'unknown' and input.status ~= 'unknown'
if input.by == 'attempt' then
  -- That a Zap took the work says less than the Zap's own answer, which can come first.
  local holds_run = run.token == input.token and not (input.provisional and run.answered)
  -- A success counts however late it is. With steps, only each step's does: see step.lua.
  local is_done = input.status == 'succeeded' and not (input.provisional or run.has_steps)
  open = (holds_run and (open or run.status == 'running')) or
    (is_done and (open or UNFINISHED[run.status]))
elseif input.by == 'answer' then
  open = not run.answered and (open or run.provisional or UNFINISHED[run.status])
end
if not open or (input.step and input.step ~= run.step) then -- An answer is for one step alone.
  return reply(0)
end

run.finished_by, run.provisional = input.token, input.provisional or nil
run.answered = input.by == 'answer' or nil
run.attempts = input.attempts or run.attempts
raw = finish_run(run, input)
return reply(1)
