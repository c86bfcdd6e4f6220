"""One module for each voice platform's formats."""
