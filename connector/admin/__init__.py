"""What an operator does through the API, the console and the command line."""
