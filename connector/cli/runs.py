"""`connector runs`: reads history, replays a failed run and settles an unknown one."""

import time
from collections.abc import Sequence

import click

from connector.cli.deployment import running_host, stored_host
from connector.cli.home import Home
from connector.cli.terminal import as_text, show, show_fields, show_json, show_table, typed
from connector.history.runs import RAN
from connector.history.schemas import dump_run
from connector.host import Host
from connector.model import RunStatus, iso_time
from connector.runs.record import Run
from connector.speech.data import shorten

POLL_SECONDS = 0.05
OUTCOME_WIDTH = 60

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def runs() -> None:
    """Read history, replay a failed run, or settle an unknown one."""
    Home.from_environment().adopt_settings()


@runs.command("list")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    type=click.Choice([status.value for status in RunStatus], case_sensitive=False),
    help="May be repeated.  [default: all but refused]",
)
@click.option("--tool", metavar="NAME", type=typed, help="Only this tool's runs.")
@click.option("--unheard", is_flag=True, help="Only results that the caller never heard.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--before", metavar="RUN_ID", type=typed, help="Only runs older than this one.")
@json_option
def list_runs(
    statuses: Sequence[str],
    tool: str | None,
    unheard: bool,
    limit: int,
    before: str | None,
    as_json: bool,
) -> None:
    """List runs, newest first."""
    if unheard and (statuses or tool):
        raise click.UsageError("--unheard cannot be used with --status or --tool.")
    with stored_host() as host:
        if unheard:
            page = host.history.unheard(before, limit)
        else:
            page = host.history.page(tuple(map(RunStatus, statuses)) or RAN, tool, before, limit)
    last = page.next_cursor and page.items[-1].id
    if as_json:
        show_json({"data": [dump_run(run) for run in page.items], "next_cursor": last})
    elif not page.items:
        show("No runs.")
    else:
        show_table(("RUN", "CREATED (UTC)", "TOOL", "STATUS", "OUTCOME"), map(_row, page.items))
        if last:
            show(f"\nFor older runs, add --before {last}")


@runs.command("show")
@click.argument("run_id", type=typed)
@json_option
def show_run(run_id: str, as_json: bool) -> None:
    """Show one run, and what the agent was told."""
    with stored_host() as host:
        _show(host.runs.require(run_id.strip()), as_json)


@runs.command()
@click.argument("run_id", type=typed)
@json_option
def replay(run_id: str, as_json: bool) -> None:
    """Run a failed run again, and wait for it. The exit status is 1 unless it succeeds."""
    with running_host() as host:
        require_worker(host)
        run = wait_until_finished(host, host.runs.replay(run_id.strip()).id)
    _show(run, as_json)
    if run.status is not RunStatus.SUCCEEDED:
        raise SystemExit(1)


@runs.command()
@click.argument("run_id", type=typed)
@click.argument("status", type=click.Choice(["succeeded", "failed"], case_sensitive=False))
@click.option("--note", metavar="TEXT", type=typed, help="Stored as the result or the error.")
@json_option
def settle(run_id: str, status: str, note: str | None, as_json: bool) -> None:
    """Record how an unknown run really ended, once you have looked in the other system."""
    with stored_host() as host:
        _show(host.runs.settle(run_id.strip(), RunStatus(status), note), as_json)


def require_worker(host: Host) -> None:
    if not host.live_workers():
        raise click.ClickException("No worker is running, so nothing was run. Start one.")


def wait_until_finished(host: Host, run_id: str) -> Run:
    while not (run := host.runs.require(run_id)).is_finished:
        time.sleep(POLL_SECONDS)
    return run


def outcome_text(run: Run) -> str:
    outcome = run.outcome
    return outcome.error or ("" if outcome.data is None else as_text(outcome.data))


def _row(run: Run) -> tuple[str, ...]:
    created = iso_time(run.created)[:19].replace("T", " ")
    return run.id, created, run.tool, run.status, shorten(outcome_text(run), OUTCOME_WIDTH)


def _show(run: Run, as_json: bool) -> None:
    public = dump_run(run)
    if as_json:
        show_json({**public, "told": run.told})
        return
    fields = [(name, as_text(value)) for name, value in public.items() if value not in (None, [])]
    for told in run.told:
        fields.append(("told", f"{told.status}, {told.reaction}, by {told.way}\n{told.text}"))
    show_fields(fields)
