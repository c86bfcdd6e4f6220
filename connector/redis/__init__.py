"""Redis: the connection, key names and Lua scripts."""
