"""The `connector` command."""

import click

from connector.cli.worker import worker


@click.group()
def main() -> None:
    """A tool host for voice agents."""


main.add_command(worker)
