"""Runs Python tools in child processes of the worker, and replaces a child that fails."""
