"""Answers in JSON or HTML, which no browser may cache or read as another type."""

from collections.abc import Mapping
from typing import Any

import msgspec
from starlette.responses import Response

from riskrace.web.page import live_page

HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def json_response(body: Any) -> Response:
    return Response(msgspec.json.encode(body), headers=HEADERS, media_type="application/json")


def ndjson_response(lines: list[Any]) -> Response:
    return Response(msgspec.json.Encoder().encode_lines(lines), headers=HEADERS, media_type="application/x-ndjson")


def page_response(status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """The page carries its own Content-Security-Policy, but only a header can forbid framing."""
    unframed = {"Content-Security-Policy": "frame-ancestors 'none'"}
    return Response(live_page(), status, {**HEADERS, **unframed, **(headers or {})}, "text/html")
