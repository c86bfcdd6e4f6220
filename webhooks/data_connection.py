"""Ultravox's data connection: a WebSocket on which a call invokes tools."""

import contextlib
import threading
import time

from flask import Blueprint, g, request
from flask_sock import Sock
from simple_websocket import ConnectionClosed, Server

from connector.model import RequestError, ToolRequest
from connector.pipeline.replies import ClientConnection, PendingRequest
from connector.platforms.ultravox import Ultravox
from connector.platforms.ultravox.data_connection import (
    DataConnection,
    FrameError,
    error_frame,
    result_frame,
)
from webhooks.context import current_host, read_inbound

blueprint = Blueprint("data_connection", __name__)


class WebSocketConnection(ClientConnection):
    def __init__(self, socket: Server) -> None:
        self._socket = socket

    def has_hung_up(self) -> bool:
        return not self._socket.connected


@blueprint.before_request
def check_handshake() -> None:
    platform = current_host().platforms[Ultravox.name]
    assert isinstance(platform, Ultravox)
    g.connection = DataConnection(platform, read_inbound(request))


@Sock().route("/ultravox/data", bp=blueprint)  # type: ignore[untyped-decorator]
def serve_call(socket: Server) -> None:
    host, sending = current_host(), threading.Lock()
    platform = host.platforms[Ultravox.name]

    def send(frame: str) -> None:
        with sending, contextlib.suppress(ConnectionClosed, OSError):
            socket.send(frame)

    def answer(call: ToolRequest, received: float) -> None:
        pending = PendingRequest(call, platform, received, WebSocketConnection(socket))
        try:
            send(result_frame(call, host.pipeline.answer(pending)))
        except RequestError as error:
            send(error_frame(call.invocation_id, error))

    while True:
        try:
            if call := g.connection.read(socket.receive()):
                host.spawn(answer, call, time.monotonic())
        except FrameError as error:
            if error.frame:
                send(error.frame)
