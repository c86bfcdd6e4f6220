"""Ultravox's data connection: a WebSocket on which a call invokes tools."""

import contextlib
import threading
import time

from flask import Blueprint, g, request
from flask_sock import Sock
from simple_websocket import ConnectionClosed, Server

from connector.host import Host
from connector.logs import log
from connector.model import RequestError, ToolRequest
from connector.pipeline.replies import ClientConnection, PendingRequest
from connector.platforms.ultravox import Ultravox
from connector.platforms.ultravox.data_connection import (
    DataConnection,
    FrameError,
    error_frame,
    result_frame,
)
from webhooks.context import current_host, current_process, read_inbound

blueprint = Blueprint("data_connection", __name__)

RECHECK_SECONDS = 5  # A silent connection also ends once its credential has.
POLICY_VIOLATION = 1008


class WebSocketConnection(ClientConnection):
    def __init__(self, socket: Server) -> None:
        self._socket = socket

    def has_hung_up(self) -> bool:
        return not self._socket.connected


@blueprint.before_request
def check_handshake() -> None:
    g.connection = DataConnection(_ultravox(current_host()), read_inbound(request))


@Sock().route("/ultravox/data", bp=blueprint)  # type: ignore[untyped-decorator]
def serve_call(socket: Server) -> None:
    """A call can outlast its workspace's settings, so each frame is served by the latest."""
    host, hosts, sending = current_host(), current_process().hosts, threading.Lock()
    connection: DataConnection = g.connection

    def send(frame: str) -> None:
        with sending, contextlib.suppress(ConnectionClosed, OSError):
            socket.send(frame)

    def answer(host: Host, call: ToolRequest, received: float) -> None:
        host = hosts.with_tool(host, call.tool)
        pending = PendingRequest(call, _ultravox(host), received, WebSocketConnection(socket))
        try:
            send(result_frame(call, host.pipeline.answer(pending)))
        except RequestError as error:
            host.reporter.requested(call.tool)
            send(error_frame(call.invocation_id, error))

    while True:
        frame = socket.receive(RECHECK_SECONDS)
        if (latest := hosts.known(host.workspace)) is not host:
            if latest is None or not connection.renew(_ultravox(latest)):
                log("data_connection.revoked", "warning", workspace=host.workspace)
                with sending:
                    socket.close(POLICY_VIOLATION, "The credential is no longer valid.")
                return
            host = latest
        try:
            if frame is not None and (call := connection.read(frame)):
                host.spawn(answer, host, call, time.monotonic())
        except FrameError as error:
            if error.frame:
                send(error.frame)


def _ultravox(host: Host) -> Ultravox:
    platform = host.platforms[Ultravox.name]
    assert isinstance(platform, Ultravox)
    return platform
