"""The option of every command that acts on one workspace."""

import click

from connector.cli.terminal import typed
from connector.settings import DEFAULT_WORKSPACE

workspace_option = click.option(
    "-w",
    "--workspace",
    metavar="NAME",
    type=typed,
    default=DEFAULT_WORKSPACE,
    show_default=True,
    help="The workspace to act on.",
)
