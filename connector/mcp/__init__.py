"""The Model Context Protocol over Streamable HTTP, and a client for other people's servers."""
