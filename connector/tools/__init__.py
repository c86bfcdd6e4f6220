"""Tools: definitions, loading, argument cleaning and handlers."""
