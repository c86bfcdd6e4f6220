-- Lines. A pool is the calls of one platform API key, in whichever workspaces use that key.
-- Invariant: a call holds a line exactly while its `line` field names the pool. Whoever waits for
-- one has a timer on the pool, which drops the holders that are gone and wakes the next in turn.
local LINE_CHECK_MS = 5000

local function line_holder(id)
  return workspace .. ' ' .. id
end

-- The timer is no workspace's own, so that it outlives any of them.
local function check_lines_at(pool, at)
  redis.call('ZADD', keys.timers, 'LT', at, 'lines default ' .. pool)
end

-- Gives up a call's line, or its place among those that wait.
local function free_line(id)
  local held, awaited = unpack(redis.call('HMGET', keys.call .. id, 'line', 'awaits_line'))
  local pool = held or awaited
  if not pool then
    return
  end
  redis.call('HDEL', keys.call .. id, 'line', 'awaits_line', 'line_limit')
  redis.call('SREM', keys.lines .. pool, line_holder(id))
  redis.call('ZREM', keys.line_queue .. pool, line_holder(id))
  if redis.call('EXISTS', keys.line_queue .. pool) == 1 then
    check_lines_at(pool, now)
  end
end

local function take_line(id, pool)
  if redis.call('HGET', keys.call .. id, 'line') ~= pool then
    free_line(id)
    redis.call('HSET', keys.call .. id, 'line', pool)
  end
  redis.call('SADD', keys.lines .. pool, line_holder(id))
  keep_at_least(keys.lines .. pool, settings.late_report_ms)
end

-- Lines that nobody holds or waits for. `line` has a `pool` and its `limit`.
local function spare_lines(line)
  return line.limit - redis.call('SCARD', keys.lines .. line.pool) -
    redis.call('ZCARD', keys.line_queue .. line.pool)
end

-- Whether the call has a line now. If not it has a place: by its age, and a list's last.
local function ask_for_line(id, line)
  local LISTS_LAST = 1e13
  local key, queue = keys.call .. id, keys.line_queue .. line.pool
  local held, awaited, was_held, contact, created = unpack(
    redis.call('HMGET', key, 'line', 'awaits_line', 'scheduled', 'contact', 'created'))
  if held ~= line.pool and (was_held or contact) then
    if awaited ~= line.pool then
      free_line(id)
    end
    redis.call('ZADD', queue, created + (contact and LISTS_LAST or 0), line_holder(id))
    redis.call('HSET', key, 'awaits_line', line.pool, 'line_limit', line.limit)
    local ahead = redis.call('ZRANK', queue, line_holder(id))
    if ahead + redis.call('SCARD', keys.lines .. line.pool) >= line.limit then
      check_lines_at(line.pool, now + LINE_CHECK_MS)
      return false
    end
  end
  take_line(id, line.pool)
  return true
end

-- A restore, or the removal of a workspace, deletes calls without ending them.
local function drop_lost_lines(pool)
  local own = workspace
  for _, holder in ipairs(redis.call('SMEMBERS', keys.lines .. pool)) do
    local owner, id = string.match(holder, '(%S+) (.+)')
    enter_workspace(owner)
    if redis.call('HGET', keys.call .. id, 'line') ~= pool then
      redis.call('SREM', keys.lines .. pool, holder)
    end
  end
  enter_workspace(own)
end

function on_timer.lines(pool)
  local MOST_WOKEN = 500
  local queue = keys.line_queue .. pool
  drop_lost_lines(pool)
  for _ = 1, MOST_WOKEN do
    local first = redis.call('ZRANGE', queue, 0, 0)[1]
    if not first then
      return
    end
    local owner, id = string.match(first, '(%S+) (.+)')
    enter_workspace(owner)
    local awaited, limit, dial = unpack(
      redis.call('HMGET', keys.call .. id, 'awaits_line', 'line_limit', 'dial'))
    if awaited == pool and redis.call('SCARD', keys.lines .. pool) >= tonumber(limit) then
      return check_lines_at(pool, now + LINE_CHECK_MS)
    end
    redis.call('ZREM', queue, first)
    local run = awaited == pool and load_run(dial)
    if run then
      take_line(id, pool)
    end
    if run and run.status == 'queued' and run.due then
      resume_run(run)
      save_run(run)
    end
  end
  check_lines_at(pool, now + 1)
end
