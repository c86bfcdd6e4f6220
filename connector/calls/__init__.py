"""One phone call: dialling, speaking into it, and its outcome."""
