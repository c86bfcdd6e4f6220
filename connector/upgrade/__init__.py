"""Moves what format 1 kept in Redis into format 2. No other package knows the old format."""
