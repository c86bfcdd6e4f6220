"""Backs a deployment up to one file, and restores it."""
