"""The one place that decides what is said. It does no I/O."""
