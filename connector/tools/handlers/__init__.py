"""Handlers: the code that performs one attempt at a run."""
