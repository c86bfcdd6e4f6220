"""`connector connections`: shows how connections stand, or tests one."""

import click

from connector.cli.deployment import stored_host
from connector.cli.home import Home
from connector.cli.listing import json_option
from connector.cli.options import workspace_option
from connector.cli.terminal import show, show_json, show_table, typed
from connector.connections.health import Standing

FIELDS = ("name", "status", "message")


@click.group()
def connections() -> None:
    """List or test connections."""
    Home.from_environment().adopt_settings()


@connections.command("list")
@json_option
@workspace_option
def list_connections(as_json: bool, workspace: str) -> None:
    """List connections, with their health."""
    with stored_host(workspace) as host:
        healths = host.connections.health().values()
    rows = [[health.name, health.status.value, health.message] for health in healths]
    if as_json:
        show_json([dict(zip(FIELDS, row, strict=True)) for row in rows])
    elif rows:
        show_table([field.upper() for field in FIELDS], rows)
    else:
        show("There are no connections.")


@connections.command("test")
@click.argument("name", type=typed)
@workspace_option
def test_connection(name: str, workspace: str) -> None:
    """Get a new token for NAME, and send its test request. The exit status is 1 if that fails."""
    with stored_host(workspace) as host:
        health = host.connections.test(host.connections.require(name))
    if health.status not in (Standing.WORKING, Standing.UNTESTED):
        raise click.ClickException(health.message)
    show(health.message)
