-- How many more calls a list may start on a pool of lines. Invariant: none, while a call waits.
use_reserve()
drop_lost_lines(input.pool)
return math.max(spare_lines(input), 0)
