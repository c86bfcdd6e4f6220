-- Weighs the next stretch of keys, from `input.cursor` on, as a sample of whose data fills Redis.
-- Returns the next cursor, how many keys it saw, how many there are, and bytes by workspace.
local cursor, names = unpack(redis.call('SCAN', input.cursor, 'COUNT', input.count))

local function starts_with(name, prefix)
  return string.sub(name, 1, #prefix) == prefix
end

local function owner_of(name)
  if starts_with(name, keys.rq_job) then
    local lane = redis.pcall('HGET', name, 'lane') -- Another app's job has none.
    return type(lane) == 'string' and string.match(lane, '[^:]+')
  elseif starts_with(name, keys.workspaces) then
    return string.match(name, '[^:]+', #keys.workspaces + 1)
  end
  for _, prefix in ipairs(input.default_prefixes) do
    if starts_with(name, prefix) then
      return keys.default_workspace
    end
  end
end

local bytes = {}
for _, name in ipairs(names) do
  local owner = owner_of(name)
  if owner then
    bytes[owner] = (bytes[owner] or 0) + (redis.call('MEMORY', 'USAGE', name) or 0)
  end
end
return {cursor, #names, redis.call('DBSIZE'), cjson.encode(bytes)}
