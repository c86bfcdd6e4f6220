"""The benchmark's command line."""

import resource
import shutil
import signal
import tempfile
from pathlib import Path
from typing import BinaryIO

import click
import msgspec
from rich.console import Console

from bench import install
from bench.flows import FLOWS
from bench.lab import Lab
from bench.processes import Site
from bench.report import describe_machine, print_facts, print_finding
from bench.systems.base import STORES

OPEN_FILES = 8192
PROGRAMS = {
    "wrk": "`sudo apt-get install wrk` or `brew install wrk`",
    "redis-server": "`sudo apt-get install redis-server` or `brew install redis`",
}


@click.command(context_settings={"show_default": True})
@click.option("--peers", is_flag=True, help="Install n8n and Node-RED from npm, and measure them.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([flow.name for flow in FLOWS]),
    help="Run this flow alone; may be repeated.",
)
@click.option("--seconds", default=10, type=click.IntRange(min=1), help="Length of one round.")
@click.option("--rounds", default=3, type=click.IntRange(min=1), help="Rounds for each median.")
@click.option("--json", "output", type=click.File("wb"), help="Also write the figures here.")
def main(
    peers: bool, only: tuple[str, ...], seconds: int, rounds: int, output: BinaryIO | None
) -> None:
    """Run the same flows on Voice Connector and on what it is compared with, all on loopback."""
    _prepare_machine()
    console = Console(markup=False, highlight=False, emoji=False)
    machine = describe_machine()
    if peers:
        machine["peers"] = f"{install.N8N}, {install.NODE_RED}"
    print_facts(console, "Machine", machine)
    findings = []
    with Site(Path(tempfile.mkdtemp(prefix="connector-bench-"))) as site:
        lab = Lab(site, seconds, rounds, peers)
        for flow in FLOWS:
            if flow.name in (only or [flow.name]):
                findings.append(flow.run(lab))
                print_finding(console, findings[-1])
    measured = {figure.subject for finding in findings for figure in finding.figures}
    stores = {name: stored for name, stored in STORES.items() if name in measured}
    if stores:
        print_facts(console, "What each side stores", stores)
    if output:
        run = {"seconds": seconds, "rounds": rounds, "machine": machine, "stores": stores}
        output.write(msgspec.json.format(msgspec.json.encode(run | {"flows": findings})))
    shutil.rmtree(site.folder)  # A run that fails keeps its logs.


def _prepare_machine() -> None:
    for program, advice in PROGRAMS.items():
        if not shutil.which(program):
            raise install.BenchError(f"{program} is not on PATH. Get it with {advice}.")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < OPEN_FILES:
        raise install.BenchError(f"1,000 connections need `ulimit -Hn` of {OPEN_FILES} or more.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))
    # The servers have sessions of their own, so they stop only if this process unwinds.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)


if __name__ == "__main__":
    main(prog_name="bin/bench")
