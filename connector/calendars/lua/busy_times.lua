-- The busy times that were fetched when a call began, in a hash that all calls share.
-- Invariant: one fetch is in flight at a time, and only the latest to begin may store its result.
local FRESH_MS, JUST_FETCHED_MS, FETCH_MS = 120000, 5000, 15000
local key = keys.busy_times .. input.key
local heard_key = key .. ':' .. input.call -- When any process first heard of this call.
local began, fetched = unpack(redis.call('HMGET', key, 'began', 'fetched'))
local age = fetched and now - fetched or math.huge
local is_fetching = began and now - began < FETCH_MS

if input.step == 'read' then
  -- Times that were new enough when this call began will do: it waits for no later call's fetch.
  local age_at_start = age - (now - (redis.call('GET', heard_key) or now))
  if is_fetching and (age > FRESH_MS or age_at_start > 2 * JUST_FETCHED_MS) then
    return {'wait'}
  end
  return age <= FRESH_MS and {'fresh', fetched, redis.call('HGET', key, 'times')} or {'none'}
end
local is_new_call = input.step == 'begin'
  and redis.call('SET', heard_key, now_text, 'NX', 'PX', FRESH_MS)
if is_new_call and not is_fetching and age > JUST_FETCHED_MS then
  redis.call('HSET', key, 'began', now_text)
  redis.call('PEXPIRE', key, FRESH_MS)
  return {'begun', now_text}
end
if input.step == 'end' and began == input.began then
  redis.call('DEL', key)
  if input.times then -- After a failure nothing is known, so nothing is offered from here.
    redis.call('HSET', key, 'fetched', began, 'times', input.times)
    redis.call('PEXPIRE', key, FRESH_MS)
  end
end
return {'none'}
