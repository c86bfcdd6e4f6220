"""A loopback order API that answers after 200 ms and costs almost no CPU."""

import asyncio
import re
import sys
from typing import cast

DELAYS = {b"orders": 0.2, b"slow": 5.0, b"hooks": 0.0}
TARGET = re.compile(rb"(?:GET|POST) /(\w+)/(\w+) HTTP/1.1\r\n")
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


class Orders(asyncio.Protocol):
    """Serves `/<route>/<id>` with keep-alive. A body is passed over with the next request."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.unread = b""

    def data_received(self, data: bytes) -> None:
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for request in requests:
            [(route, order_id)] = TARGET.findall(request)
            asyncio.get_running_loop().call_later(DELAYS[route], self.answer, order_id)

    def answer(self, order_id: bytes) -> None:
        body = b'{"summary": "Order %s has shipped."}' % order_id
        if not self.transport.is_closing():
            self.transport.write(HEAD % len(body) + body)


async def serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Orders, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
