"""`connector check`: finds the mistakes in tool files."""

from dataclasses import replace
from pathlib import Path

import click

from connector.cli.home import Home
from connector.cli.terminal import show, show_table
from connector.settings import load_settings
from connector.tools.definition.loading import load_tools


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
def check(paths: tuple[Path, ...]) -> None:
    """Check the tool files and folders in PATHS (by default, CONNECTOR_TOOLS). Runs no tool."""
    Home.from_environment().adopt_settings()
    settings = load_settings()
    settings = replace(settings, tool_paths=paths or settings.tool_paths)
    tools = load_tools(settings).values()
    if not tools:
        places = ", ".join(map(str, settings.tool_paths))
        raise click.ClickException(f"There are no tools in {places}. `connector init` writes some.")
    rows = [
        (t.name, "background" if t.background else t.kind, t.handler.style, t.location)
        for t in tools
    ]
    show_table(("TOOL", "KIND", "HANDLER", "FILE"), rows)
    warnings = [warning for tool in tools for warning in tool.warnings]
    show("")
    for warning in warnings:
        show(f"Warning: {warning}", fg="yellow")
    summary = f"{len(tools)} {'tool' if len(tools) == 1 else 'tools'}, no mistakes"
    if warnings:
        summary += f", {len(warnings)} {'warning' if len(warnings) == 1 else 'warnings'}"
    show(f"{summary}.", fg="yellow" if warnings else "green")
