"""Events and their signed delivery."""
