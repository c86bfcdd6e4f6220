"""One module for each system that is measured: how to start it, and what it stores."""
