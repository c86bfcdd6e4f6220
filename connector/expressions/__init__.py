"""The language of templates and conditions. It does no I/O."""
