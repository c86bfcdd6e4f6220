"""One scripted call: its stand-ins, its callers, and the same tools built on each system."""
