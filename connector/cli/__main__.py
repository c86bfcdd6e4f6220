"""The `connector` command, for a process that knows only its own interpreter."""

from connector.cli import main

main(prog_name="connector")
