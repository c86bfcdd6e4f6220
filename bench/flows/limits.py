"""How long one caller waits while another sends input at and past each limit."""

import contextlib
import http.client
import json
import re
import socketserver
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import requests

from bench.figures import Figure
from bench.flows import limit_inputs
from bench.flows.limit_inputs import Input
from bench.install import ROOT, BenchError
from bench.lab import Lab
from bench.load import TOKEN
from bench.systems.product import Product

WORST = "the worst of these"
CAP_BYTES = 512 * 10**6
BETWEEN_CALLS = 0.005
AFTERMATH = 0.2  # A request may leave work behind it, such as the writing of history.
NOTHING = Input("nothing", "GET /healthz", b"", "200")
OTHER_CALL = Input("", "POST /tools/lookup", b'{"order_id": "7"}', limit_inputs.SUCCEEDED)


def longest_waits(lab: Lab) -> list[Figure]:
    if not psutil.LINUX:
        return [Figure(WORST, 0, "ms", "not measured: the memory cap needs Linux", faults=1)]
    with lab.site.within("limits") as site, _upstream(limit_inputs.replies()) as upstream_url:
        file = site.folder / "limits.json"
        file.write_text(json.dumps({"tools": limit_inputs.tools(upstream_url)}))
        product = Product(
            site,
            lab.upstream_url,
            CONNECTOR_TOOLS=f"{ROOT / 'bench' / 'tools'},{file}",
            GUNICORN_CMD_ARGS="--workers 1",  # So that both callers meet in one process.
            RETELL_WEBHOOK_SECRET=limit_inputs.EVENT_SECRET,
            VAPI_WEBHOOK_SECRET=limit_inputs.EVENT_SECRET,
        )
        product.start_worker()
        capped = _cap(product)
        sender = Sender(product)
        waits = [sender.measure(each, lab.rounds) for each in (NOTHING, *limit_inputs.inputs())]
        worst = max(waits, key=lambda figure: figure.value)
        faults = sum(figure.faults for figure in waits)
        peaks = [_peak(name, members) for name, members in capped.items()]
    return [*waits, replace(worst, subject=WORST, note=worst.subject, faults=faults), *peaks]


class Sender:
    def __init__(self, product: Product) -> None:
        self._address = product.url.removeprefix("http://")
        self._credentials = {
            "agent": {"Authorization": f"Bearer {TOKEN}"},
            "api": {"Authorization": f"Bearer {product.api_key}"},
            "admin": _signed_in(product),
            "stranger": {},
        }

    def measure(self, given: Input, rounds: int) -> Figure:
        waits, wrong = [], []
        for _ in range(rounds):
            done = threading.Event()
            with ThreadPoolExecutor(given.at_once + 1) as threads:
                other = threads.submit(self._keep_calling, done)
                try:
                    answers = list(threads.map(self._send, [given] * given.at_once))
                    time.sleep(AFTERMATH)
                finally:
                    done.set()
            longest, failures = other.result()
            waits.append(longest * 1000)
            wrong += failures + [each for each in answers if not each.startswith(given.expected)]
        note = f"wrong answer: {wrong[0][:60]}" if wrong else ""
        return Figure(given.name, max(waits), "ms", note, len(wrong), tuple(waits))

    def _keep_calling(self, done: threading.Event) -> tuple[float, list[str]]:
        """Each call has a new connection, so the wait to be accepted counts too."""
        longest, failures = 0.0, []
        while not done.is_set():
            started = time.perf_counter()
            answer = self._send(OTHER_CALL)
            longest = max(longest, time.perf_counter() - started)
            if answer != OTHER_CALL.expected:
                failures.append(f"{answer}, to the other caller")
            time.sleep(BETWEEN_CALLS)
        return longest, failures

    def _send(self, given: Input) -> str:
        method, path = given.request.split()
        headers = {**self._credentials[given.sender], **given.headers}
        with contextlib.closing(http.client.HTTPConnection(self._address, timeout=60)) as wire:
            try:
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    wire.request(method, path, given.body, headers)  # It may be refused unread.
                reply = wire.getresponse()
                reply.read()
            except (OSError, http.client.HTTPException) as error:
                return type(error).__name__
        return f"{reply.status} {reply.headers.get('X-Connector-Status', '')}"


def _signed_in(product: Product) -> dict[str, str]:
    def token(page: str) -> str:
        return str(re.findall(r'name="csrf_token" value="([^"]+)"', page)[0])

    with requests.Session() as browser:
        browser.trust_env = False
        url = f"{product.url}/console/login"
        form = {"csrf_token": token(browser.get(url).text), "password": product.password}
        page = browser.post(url, form)
        if page.url == url:
            raise BenchError(f"Signing in to the console gave {page.status_code}.")
        cookies = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    return {"Cookie": cookies, "X-CSRFToken": token(page.text)}


def _cap(product: Product) -> dict[str, list[psutil.Process]]:
    """Past the cap, the kernel refuses a process more memory. Its children inherit that."""
    capped = {}
    for name, process in product.server.processes.items():
        parent = psutil.Process(process.popen.pid)
        capped[name] = [parent, *parent.children(recursive=True)]
        for member in capped[name]:
            member.rlimit(psutil.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    return capped


def _peak(name: str, members: list[psutil.Process]) -> Figure:
    """The kernel's own high-water mark, which misses no spike. A process that ended is a fault."""
    statuses = [
        Path(f"/proc/{each.pid}/status").read_text() for each in members if each.is_running()
    ]
    peaks = [int(size) / 1024 for size in re.findall(r"VmHWM:\s*(\d+)", "".join(statuses))]
    ended = len(members) - len(peaks)
    return Figure(f"peak memory, {name}", max(peaks, default=0), "MiB RSS", faults=ended)


@contextlib.contextmanager
def _upstream(replies: Mapping[str, bytes]) -> Iterator[str]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            page = self.request.recv(65536).split()[1].decode().removeprefix("/")
            with contextlib.suppress(ConnectionError):
                self.request.sendall(replies[page])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
