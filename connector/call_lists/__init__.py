"""Call lists: who is to be rung, whose turn it is, and what came of it. SQL holds it all."""
