"""uvicorn's HTTP connection, with the limits that it lacks: on time, on heads, on unread answers and on numbers."""

import asyncio
import resource
import time
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from riskrace.web.problems import Problem

_MOST_CONNECTIONS = 4_096
_MOST_PIPELINED = 128
_MAX_HEAD_BYTES = 128 << 10
_MAX_UNSENT_BYTES = 256 << 20  # of all answers that their clients have not taken
_PATIENCE_SECONDS = 10


def connection_limit() -> int:
    """Half of the descriptors at most, so that checkpoints and sources always find one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * _MOST_CONNECTIONS
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))
        wanted = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted // 2


class Laggards:
    """The connections whose client has the next move, longest wait first. They give way when anything runs short."""

    def __init__(self, most_connections: int) -> None:
        self.most_connections = most_connections
        self._waits: OrderedDict[Connection, tuple[float, int]] = OrderedDict()  # since when, and the bytes unsent then
        self._unsent = 0
        self._next_sweep: asyncio.TimerHandle | None = None

    def restart(self, connection: "Connection") -> None:
        """The connection has moved on, so its wait starts anew, or is over."""
        self.forget(connection)
        if connection.awaits_client:
            unsent = connection.unsent
            while unsent and self._unsent and self._unsent + unsent > _MAX_UNSENT_BYTES:
                self._recount(next(other for other, (_, held) in self._waits.items() if held))
            self._waits[connection] = time.monotonic(), unsent
            self._unsent += unsent
            self._next_sweep = self._next_sweep or connection.loop.call_later(1, self._sweep)

    def forget(self, connection: "Connection") -> None:
        self._unsent -= self._waits.pop(connection, (0, 0))[1]

    def drop_oldest(self) -> None:
        next(iter(self._waits)).drop(Problem(503, "The daemon has too many connections, and this one was the idlest."))

    def _recount(self, connection: "Connection") -> None:
        if connection.unsent:
            connection.drop()
        else:
            self.restart(connection)

    def _sweep(self) -> None:
        overdue = time.monotonic() - _PATIENCE_SECONDS
        for connection in [connection for connection, (since, _) in self._waits.items() if since < overdue]:
            if connection in self._waits and connection.unsent < self._waits[connection][1]:
                self.restart(connection)
            else:
                connection.drop(Problem(408, f"The request stalled for {_PATIENCE_SECONDS} s."))
        self._next_sweep = asyncio.get_running_loop().call_later(1, self._sweep) if self._waits else None


class Connection(HttpToolsProtocol):
    def __init__(self, laggards: Laggards, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._laggards = laggards
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._head_bytes = 0
        self._in_body = self._closes_after = False

    @classmethod
    def factory(cls) -> Any:
        """What uvicorn calls for each connection of one server."""
        return partial(cls, Laggards(connection_limit()))

    @property
    def unsent(self) -> int:
        return self.transport.get_write_buffer_size()

    @property
    def awaits_client(self) -> bool:
        return self in self.connections and (not self._unanswered or self._unanswered[0].more_body or self.unsent > 0)

    def drop(self, problem: Problem | None = None) -> None:
        """Close at once. The client is told the `problem` only if it is owed an answer and none is under way."""
        owed = self._head_bytes or (self._unanswered and not self._unanswered[0].response_started)
        if problem and owed and not (self.unsent or self.transport.is_closing()):
            response = problem.response()
            headers = _head([*response.raw_headers, (b"connection", b"close")])
            self.transport.write(STATUS_LINE[problem.status] + headers + response.body)
        self._abandon()
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._laggards.restart(self)
        if len(self.connections) > self._laggards.most_connections:
            self._laggards.drop_oldest()

    def connection_lost(self, exc: Exception | None) -> None:
        self._abandon()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)  # until the parser finds the end of a head, or some body
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._parse(bytes(data))
        except HttpParserError:
            self._head_bytes = 1
            faults = f"is not HTTP/1, lacks its one Host header, or has over {_MOST_PIPELINED} requests in its pipeline"
            self.drop(Problem(400, f"This {faults}."))
        if self._head_bytes > _MAX_HEAD_BYTES:
            self.drop(Problem(431, f"A request's line and headers may have {_MAX_HEAD_BYTES >> 10} KiB."))

    def on_headers_complete(self) -> None:
        if len(self._unanswered) >= _MOST_PIPELINED or self.parser.get_method() == b"CONNECT":
            raise ValueError  # the parser stops, and reports a bad request
        if self.parser.should_upgrade():
            return
        super().on_headers_complete()
        self._unanswered.append(self.cycle)
        self._head_bytes, self._in_body = 0, True
        # Closing on a client that is still sending would hide an early refusal from it.
        self._closes_after, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._head_bytes = 0
        if self._unanswered:  # the rest of a refused body earns no more time
            self._laggards.restart(self)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        self._head_bytes, self._in_body = 0, False
        if self._closes_after:
            self.cycle.keep_alive = False
            if self.cycle.response_complete:
                self.transport.close()
        self._laggards.restart(self)

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        super().on_response_complete()
        if self._in_body and self._closes_after and not (self._unanswered or self.transport.is_closing()):
            self.transport.write_eof()
        self._laggards.restart(self)

    def _parse(self, data: bytes) -> bytes:
        """At an offer of HTTP/2, as Java's client makes, the parser skips the body. So that request is read again."""
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as offer:
            line = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            return line + _head(each for each in self.headers if each[0] != b"upgrade") + data[offer.args[0] :]
        return b""

    def _abandon(self) -> None:
        self.connections.discard(self)
        self._laggards.forget(self)
        for cycle in self._unanswered:  # uvicorn tells only the last of a pipeline
            cycle.disconnected = True
            cycle.message_event.set()


def _head(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(b"%b: %b\r\n" % header for header in headers) + b"\r\n"
