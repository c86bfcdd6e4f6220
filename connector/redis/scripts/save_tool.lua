-- Saves a tool, or without `definition` deletes it. Invariant: the version changes with the tools.

if input.definition then
  call('HSET', '$tools', input.name, input.definition)
else
  call('HDEL', '$tools', input.name)
end
return call('SET', '$tools_version', clock[1] .. '.' .. clock[2])
