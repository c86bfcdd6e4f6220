-- Makes room in a crowded Redis by dropping the oldest records of lookups that SQL has not taken.
-- Invariant: each is counted. Returns how many entries were dropped.
use_reserve()
local entries = redis.call('XRANGE', keys.lookups, '-', '+', 'COUNT', input.most)
for _, entry in ipairs(entries) do
  local fields = entry[2] -- As `journal` wrote them: the workspace, then the count.
  enter_workspace(fields[2])
  note_change('dropped', now_text .. ' ' .. fields[4])
  redis.call('XDEL', keys.lookups, entry[1])
end
return #entries
