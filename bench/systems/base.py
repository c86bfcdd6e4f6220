"""What every measured web server has in common."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.load import UNLIMITED, Load, Sample, send
from bench.processes import Process

PRODUCT = "Voice Connector"
BARE_FLASK = "bare Flask"
N8N = "n8n (default set-up)"
NODE_RED = "Node-RED"
STOCK_RQ = "stock RQ"

STORES = {
    PRODUCT: "each run, call and event in Redis, then indexed in SQLite; repeat records in Redis",
    BARE_FLASK: "nothing",
    N8N: "each execution with every node's data, in SQLite (its default)",
    NODE_RED: "one Redis stream entry a run, written before it answers; no repeat detection",
    STOCK_RQ: "each job and its result, in Redis",
}


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    tools_url: str
    processes: Mapping[str, Process]
    spread: int = 1  # How many workspaces its load goes to.

    def cpu_seconds(self) -> dict[str, float]:
        return {name: process.cpu_seconds() for name, process in self.processes.items()}

    def send(
        self, load: Load, seconds: float, most: int = UNLIMITED, *, settle: bool = True
    ) -> Sample:
        sample = send(f"{self.tools_url}/{load.tool}", load, seconds, most, self.spread)
        if settle:
            self.settle()
        return sample

    def settle(self) -> None:
        """n8n saves executions long after it has answered, which would slow the next turn."""
        for name, process in self.processes.items():
            process.wait_until(f"{self.name}'s {name} to fall idle", process.is_quiet)

    def prime(self, load: Load, seconds: float, most: int = UNLIMITED) -> Sample:
        """Sends load that prepares a measurement. Any fault here means that the set-up is wrong."""
        sample = self.send(load, seconds, most)
        if sample.faults or not sample.good:
            raise self.processes["web"].failure(
                f"{self.name} answered {sample.good:,} of {sample.sent:,} requests to {load.tool} "
                f"rightly. First wrong answer: {sample.first_fault or 'none came'}"
            )
        return sample
