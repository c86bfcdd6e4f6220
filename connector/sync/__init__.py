"""Keeps a workspace's tools at the voice platforms in step with their definitions."""
