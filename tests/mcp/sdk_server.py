"""The official SDK's server on a loopback port, with a log of what it was sent and what it did."""

import json
import socket
import threading
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http import EventMessage, EventStore
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from tests.support.vendors.mcp import NEW
from tests.support.waiting import until

TOKEN = "the-mcp-servers-token"


class Room(BaseModel):
    room: str


def which_room():
    return Elicit("Which room?", Room)


class Events(EventStore):
    def __init__(self):
        self.kept = []

    async def store_event(self, stream_id, message):
        self.kept.append((stream_id, message))
        return str(len(self.kept))

    async def replay_events_after(self, last_event_id, send_callback):
        stream_id = self.kept[int(last_event_id) - 1][0]
        for number, (stream, message) in enumerate(self.kept, 1):
            if number > int(last_event_id) and stream == stream_id and message:
                await send_callback(EventMessage(message, str(number)))
        return stream_id


def with_tools(done):
    server = MCPServer("desk", log_level="CRITICAL")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def find_order(
        order_id: Annotated[str, Field(description="The order's number.")],
        ctx: Context,
        detailed: bool = False,
    ) -> dict[str, object]:
        """Find an order."""
        await ctx.report_progress(1, 2, "Looking.")
        return {"id": order_id, "status": "shipped", "owner": "Zoë"}

    @server.tool()
    def book(slot: str, phone: str | None = None) -> str:
        """Book a visit."""
        if slot == "taken":
            raise ToolError("That slot is taken.")
        done.append(slot)
        if slot.startswith("crash"):
            raise RuntimeError("a private detail")
        return json.dumps({"booking_id": f"B-{slot}", "phone": phone})

    @server.tool()
    def book_room(chosen: Annotated[Room, Resolve(which_room)]) -> str:
        done.append(chosen.room)
        return "Booked."

    @server.tool()
    def in_region(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
        done.append(region)
        return f"Served from {region}."

    @server.tool()
    async def hangs_up(ctx: Context) -> str:
        await ctx.close_sse_stream()
        await anyio.sleep(0.3)
        return "Done after all."

    return server


class SdkServer:
    """With `old`, it refuses the newest revision as a server from before it does."""

    def __init__(self, *, old=False, **options):
        self.old, self.log, self.done, self.sessions = old, [], [], []
        self._app = with_tools(self.done).streamable_http_app(**options)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp"
        config = uvicorn.Config(
            self._serve, interface="asgi3", log_config=None, ws="none", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))

    def __enter__(self):
        self._thread.start()
        until(lambda: self._server.started, 60)
        return self

    def __exit__(self, *details):
        self._server.should_exit = True
        self._thread.join()

    @property
    def methods(self):
        return [message.get("method") for message in self.log]

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        if headers.get("authorization") != f"Bearer {TOKEN}":
            return await self._refuse(send, 401, "Who are you?")
        if self.old and headers.get("mcp-protocol-version") == NEW:
            self.log.append({"method": headers["mcp-method"]})
            return await self._refuse(send, 400, "Bad Request: Unsupported protocol version")
        if "mcp-session-id" in headers:
            self.sessions.append(headers["mcp-session-id"])

        async def logged():
            event = await receive()
            if event.get("body"):
                self.log.append(json.loads(event["body"]))
            return event

        return await self._app(scope, logged, send)

    @staticmethod
    async def _refuse(send, status, text):
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": text}}
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps(body).encode()})
