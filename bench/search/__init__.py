"""How often a table's search finds the right rows: `python -m bench.search [tuning]`."""
