"""Reading and checking the definition of a tool."""
