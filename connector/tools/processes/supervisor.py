"""Keeps a worker's Python processes running, within their memory, and gives each run to one."""

import itertools
import threading
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from connector.jobs.health import WorkerReport
from connector.logs import log
from connector.model import Kind, Outcome, RunStatus
from connector.settings import MIB
from connector.tools.handlers import outcomes
from connector.tools.processes.blame import Blame, Group
from connector.tools.processes.messages import Perform
from connector.tools.processes.process import PythonProcess, Task
from connector.tools.tool import Invocation, Tool, full_name

BUSY_CHECK = 0.01  # A tool can take some 20 MB in this time.
IDLE_CHECK = 0.1
AVERAGE_OVER = 2.0  # Seconds.
# From one start to the next, so that a tool which always crashes cannot take the CPU.
START_PAUSE = {Group.SHARED: 1.0, Group.SUSPECTED: 1.0, Group.CONFINED: 3.0}
FAILED_START_PAUSE = 5.0
START_MARGIN = 0.25  # A run that never started must be stored as failed before its timeout.


class PythonSupervisor:
    """It has no thread and no child until it is started with a Python tool, or given one."""

    def __init__(self, memory_mb: float) -> None:
        self.started = False
        self._memory_mb = memory_mb
        self._folder = Path.cwd()
        self._blame = Blame()
        self._numbers = itertools.count()
        self._lock = threading.RLock()
        self._closed = False
        self._has_work = threading.Event()
        self._current: dict[Group, PythonProcess] = {}
        self._next_start = dict.fromkeys(Group, 0.0)
        self._start_failure: dict[Group, str] = {}
        self._has_been_ready = False
        self._average_memory: dict[PythonProcess, float] = {}  # Of all, the retiring ones too.

    def start(self, tools: Iterable[Tool]) -> None:
        with self._lock:
            if not self.started and any(tool.handler.style == "python" for tool in tools):
                self.started = True
                threading.Thread(target=self._supervise, name="python", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            processes = list(self._average_memory)
        for process in processes:
            process.abandon()

    @property
    def starting(self) -> bool:
        return self.started and not (self._has_been_ready or self._start_failure)

    def report(self) -> WorkerReport:
        if failure := self._start_failure.get(Group.SHARED):
            mend = "Run `connector check`, and mend the tool file. It is tried again by itself."
            return WorkerReport(problem=failure, mend=mend)
        if self.starting:
            return WorkerReport(problem="A worker's Python process is starting.")
        return WorkerReport(tools_apart=tuple(self._blame.apart(time.monotonic())))

    def group_of(self, tool: str) -> Group:
        return self._blame.group(tool, time.monotonic())

    def perform(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        self.start([tool])
        deadline = time.monotonic() + invocation.timeout
        start_by = deadline - min(START_MARGIN, invocation.timeout / 4)
        request = Perform(
            next(self._numbers),
            tool.name,
            dict(invocation.arguments),
            invocation.call,
            dict(invocation.secrets),
            start_by,
            tool.workspace,
            tool.timezone.key,
            tool.region,
            invocation.timeout,
        )
        while time.monotonic() < start_by:
            group = self.group_of(tool.full_name)
            process, task = self._process(group), Task(request, deadline, invocation.connections)
            if failure := self._start_failure.get(group):
                return _not_started(failure)
            if not (process and process.submit(task)):
                time.sleep(IDLE_CHECK)
                continue
            self._has_work.set()
            task.ended.wait()
            if task.outcome:
                self._blame.returned(tool.full_name)
                return task.outcome
            if task.lost:
                return _lost(tool, task)
        return _not_started("The Python process could not start it before `timeout`.")

    def _process(self, group: Group) -> PythonProcess | None:
        """The group's process, which is started if need be. None while that has to wait."""
        with self._lock:
            if (process := self._current.get(group)) and process.accepting:
                return process
            if self._closed or time.monotonic() < self._next_start[group]:
                return None
            self._next_start[group] = time.monotonic() + START_PAUSE[group]
            if group is not Group.SHARED:  # Only the shared one is tried with no run waiting.
                self._start_failure.pop(group, None)
            try:
                process = PythonProcess(self._folder, partial(self._on_fault, group))
            except (OSError, RuntimeError) as error:
                self._failed_to_start(group, f"could not be started: {error}")
                return None
            self._current[group], self._average_memory[process] = process, 0
            return process

    def _on_fault(
        self, group: Group, process: PythonProcess, cause: str, tasks: list[Task]
    ) -> None:
        with self._lock:
            if not process.ready:
                self._failed_to_start(group, cause)
                return
            starts = sorted(
                (task.started or 0, full_name(task.request.workspace, task.request.tool))
                for task in tasks
            )
            running = {tool: started for started, tool in starts}
            blamed = self._blame.fault(running, group, time.monotonic()) if running else None
        log("python.replaced", "error", cause=f"It {cause}.", blamed=blamed, runs=len(tasks))

    def _failed_to_start(self, group: Group, cause: str) -> None:
        self._start_failure[group] = f"The Python process {cause}."
        self._next_start[group] = time.monotonic() + FAILED_START_PAUSE
        log("python.cannot_start", "error", cause=self._start_failure[group])

    def _supervise(self) -> None:
        checked = time.monotonic()
        while not self._closed:
            with self._lock:
                shared = self._process(Group.SHARED)
                if shared and shared.ready:
                    self._has_been_ready = True
                    self._start_failure.pop(Group.SHARED, None)
                now = time.monotonic()
                self._retire_unused(now)
                self._limit_memory(now - checked)
                checked = now
                self._has_work.clear()
                busy = any(process.busy for process in self._average_memory)
            if not busy:
                self._has_work.wait(IDLE_CHECK)
            time.sleep(BUSY_CHECK)

    def _retire_unused(self, now: float) -> None:
        used = {Group.SHARED, *self._blame.apart(now).values()}
        for group in self._current.keys() - used:
            self._current.pop(group).retire()

    def _limit_memory(self, elapsed: float) -> None:
        """Over the limit, the process that is growing fastest goes, and a steady one stays."""
        sizes = {each: each.memory() for each in self._average_memory if not each.gone}
        growth = {each: size - self._average_memory[each] for each, size in sizes.items()}
        if sum(sizes.values()) > self._memory_mb * MIB:
            limit = f"{self._memory_mb:g} MB (CONNECTOR_PYTHON_MB)"
            max(growth, key=growth.__getitem__).kill(f"went over its memory limit of {limit}")
        weight = min(elapsed / AVERAGE_OVER, 1)
        self._average_memory = {
            each: self._average_memory[each] + weight * growth[each] for each in sizes
        }


def _not_started(detail: str) -> Outcome:
    return Outcome(RunStatus.FAILED, error=outcomes.DOWN, detail=detail, transient=True)


def _lost(tool: Tool, task: Task) -> Outcome:
    repeatable = tool.kind is Kind.LOOKUP or tool.idempotent
    return outcomes.unclear(
        tool.kind,
        outcomes.BROKEN,
        detail=f"The Python process {task.lost}.",
        transient=repeatable and not task.at_fault,
    )
