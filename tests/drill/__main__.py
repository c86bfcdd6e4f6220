"""The drill's command line."""

import contextlib
import io
import random
import resource
import signal
import sys
from collections import Counter

import click

from tests.drill import calling, drill, volume
from tests.support.postgres import PostgresServer

OPEN_FILES = 4096
MOST_SHOWN = 20


@click.command(context_settings={"show_default": True})
@click.option("--actions", default=5000, type=click.IntRange(min=50), help="Distinct actions.")
@click.option("--seed", type=int, help="Decides the actions and faults.  [default: random]")
@click.option("--faults/--no-faults", default=True, help="With faults and a hostile neighbour.")
@click.option(
    "--calls",
    type=click.IntRange(min=100),
    help="Instead, make this many calls on a 25 MB Redis, with the subscriber down.",
)
@click.option(
    "--contacts",
    type=click.IntRange(min=20),
    help="Instead, work a call list of this many on a ten-line platform, with faults.",
)
def main(actions, seed, faults, calls, contacts):
    """Send two workspaces' actions and repeats through two web processes and two workers, while
    web, worker, Redis and PostgreSQL are killed and paused. Each upstream's own log judges the
    result. All is on loopback.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    # The servers have sessions of their own, so they stop only if this process unwinds.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    seed = random.randrange(1_000_000) if seed is None else seed
    if not calls:
        print(f"Seed: {seed}", flush=True)
    # A deployment prints the end of its log.
    with contextlib.redirect_stdout(io.StringIO()), PostgresServer() as postgres:
        if contacts:
            report = calling.run_calling(contacts, seed, postgres)
        elif calls:
            report = volume.run_volume(calls, postgres.new_database())
        else:
            report = drill.run_drill(actions, seed, postgres, with_faults=faults)
    _show(report, calling.KINDS if contacts else volume.KINDS if calls else drill.KINDS)
    sys.exit(1 if report.violations else 0)


def _show(report, kinds):
    for title, counts in report.counts.items():
        print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in counts.items())}")
    if report.strikes:
        print(f"\n{'Fault':<28}{'Times':>6}{'Requests in flight':>20}{'Runs in flight':>16}")
    for fault in sorted({strike.fault for strike in report.strikes}):
        strikes = [strike for strike in report.strikes if strike.fault == fault]
        requests = sum(strike.requests for strike in strikes)
        runs = sum(strike.runs for strike in strikes)
        print(f"{fault:<28}{len(strikes):>6}{requests:>20}{runs:>16}")
    found = Counter(dict.fromkeys(kinds, 0))
    found.update(kind for kind, _ in report.violations)
    print(f"\nViolations: {', '.join(f'{count} {kind}' for kind, count in found.items())}")
    for kind, description in report.violations[:MOST_SHOWN]:
        print(f"  {kind}: {description}")


if __name__ == "__main__":
    main(prog_name="bin/drill")
