"""Runs tools when events happen, and answers calls that are ringing."""
