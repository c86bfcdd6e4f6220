-- History is a queue of finished records, trimmed from its old end by age and by size.
-- Only what is in the queue can be trimmed, and its byte count covers exactly those records.

local now_text = string.format('%d', now)

-- By id prefix: removes a record, and returns the bytes that it was counted as.
local on_trim = {}

local function grow_history(bytes)
  history_growth = history_growth + bytes
end

local function archive(id, bytes)
  gather('RPUSH', '$history', now_text .. ' ' .. id)
  grow_history(bytes)
end

local function trim_history(cap, most)
  local stored = tonumber(call('GET', '$history_bytes') or 0)
  local trimmed, reached = 0, nil
  local oldest_kept = now - $history_ms
  while trimmed < most do
    local entries = call('LRANGE', '$history', 0, stored + history_growth > cap and 63 or 0)
    local taken = 0
    for _, entry in ipairs(entries) do
      local time, id, prefix = string.match(entry, '(%d+) ((%a+)_.+)')
      if stored + history_growth <= cap and tonumber(time) >= oldest_kept then
        break
      end
      grow_history(-on_trim[prefix](id))
      taken, reached = taken + 1, time
    end
    if taken == 0 then
      break
    end
    call('LTRIM', '$history', taken, -1)
    trimmed = trimmed + taken
  end
  if reached then
    call('ZREMRANGEBYLEX', '$events', '-', '(evt_' .. reached)
  end
  return trimmed
end
