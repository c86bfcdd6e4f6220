"""Runs: admission, execution, waiting and recovery."""
