"""Redis: keys, scripts and the connection."""
