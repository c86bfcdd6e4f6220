"""What needs a person, and what they can do about many such things at once."""
