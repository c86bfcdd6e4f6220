-- A process that stops hands over what it still holds, so that nobody waits for its lease to end.

use_reserve()
recover(input.process)
return 1
