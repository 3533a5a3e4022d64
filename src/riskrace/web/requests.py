"""From a request to its stream, its body and its records, within the limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from riskrace.records.decoded import Decoded, Purpose, Reason, Rejection
from riskrace.web.problems import Problem
from riskrace.web.service import Service, StreamHandle

MAX_BODY_BYTES = 64 << 20
_MAX_LINES = 1_000_000
_MAX_HELD_BYTES = 256 << 20  # of all large bodies at once
_SMALL_BYTES = 256 << 10  # bodies up to this size never wait for room, so slow uploads cannot starve them
_INLINE_BYTES = 16 << 10  # work on less than this is quicker than a hand-over to a thread
_BODY_SECONDS = 60

Result = TypeVar("Result")
Endpoint = Callable[[Request], Awaitable[Response]]


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def stream_of(request: Request) -> StreamHandle:
    service, name = service_of(request), request.query_params.get("stream")
    streams, elsewhere = service.streams, service.elsewhere
    known = sorted({*streams, *elsewhere})
    if name is None and len(known) > 1:
        raise Problem(400, "There are several streams. Name one with ?stream=NAME (or --stream).", streams=known)
    if not known:
        raise Problem(503, service.problem or "This daemon holds no stream yet.")
    name = known[0] if name is None else name
    if name in streams:
        return streams[name]
    if name in elsewhere:
        raise Problem(
            421, f"Stream {name!r} is held by another daemon of the fleet. Ask that one.", streams=list(streams)
        )
    raise Problem(404, f"There is no stream {name!r}.", streams=known)


def with_body(handler: Callable[[Request, bytes], Awaitable[Response]]) -> Endpoint:
    """Read the body first. It counts against the daemon's limit until the handler has answered."""

    @wraps(handler)
    async def endpoint(request: Request) -> Response:
        async with _held_body(request) as body:
            return await handler(request, body)

    return endpoint


async def off_the_loop(size: int, work: Callable[[], Result]) -> Result:
    return work() if size <= _INLINE_BYTES else await run_in_threadpool(work)


class Posted(NamedTuple):
    """The records of a request."""

    decoded: Decoded
    body: bytes
    mail: dict[str, Any] | None  # the one record, if the body is a bare message
    many: bool

    def lines(self) -> list[bytes]:
        return self.body.split(b"\n") if self.many else [self.body]

    def record(self, line: bytes) -> Any:
        return self.mail or msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"))


async def read_records(request: Request, stream: StreamHandle, body: bytes, purpose: Purpose, **fixed: str) -> Posted:
    """`fixed` keys make the body a bare message, whatever its content type."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if fixed or kind == "message/rfc822":
        query = request.query_params
        mail = {key: query[key] for key in ("id", "label", "source") if key in query} | fixed | {"mail": body}
        return Posted(await off_the_loop(len(body), lambda: stream.reader.records([mail], purpose)), body, mail, False)
    if len(body) > _MAX_LINES and body.count(b"\n") > _MAX_LINES:
        raise Problem(413, f"A body may have {_MAX_LINES:,} lines. Send fewer records at once.")
    decoded = await off_the_loop(len(body), lambda: stream.reader.body(body, purpose))
    count = len(decoded.batch) + sum(each.reason != Reason.unknown_scan for each in decoded.rejections)
    if not count:
        raise Problem(422, "The body is empty. Send a JSON record, or one a line.")
    return Posted(decoded, body, None, count > 1 or kind in ("application/x-ndjson", "application/jsonl"))


def error_of(rejection: Rejection) -> dict[str, Any]:
    return {"line": rejection.place + 1, "reason": rejection.reason, "detail": rejection.detail}


@asynccontextmanager
async def _held_body(request: Request) -> AsyncIterator[bytes]:
    state, close = request.app.state, {"Connection": "close"}
    too_large = Problem(413, f"A body may have {MAX_BODY_BYTES >> 20} MiB. Send fewer records at once.", close)
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Problem(415, "Send the body without a Content-Encoding.")
    chunks, size = [], 0
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                chunks.append(chunk)
                size += len(chunk)
                state.held_bytes += len(chunk)
                if size > MAX_BODY_BYTES:
                    raise too_large
                if size > _SMALL_BYTES and state.held_bytes > _MAX_HELD_BYTES:
                    raise Problem(429, "Too many large bodies are arriving at once. Try again shortly.", close)
        chunks[:] = [b"".join(chunks)]
        yield chunks[0]
    except (TimeoutError, ClientDisconnect):
        raise Problem(408, f"The body did not arrive within {_BODY_SECONDS} s.", close) from None
    finally:
        state.held_bytes -= size
