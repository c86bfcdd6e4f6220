"""Connections: an address with its credentials, and the tokens that are kept fresh for it."""
