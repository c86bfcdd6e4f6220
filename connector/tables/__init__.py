"""Tables: rows of text that a tool looks up at once, and what keeps them current."""
