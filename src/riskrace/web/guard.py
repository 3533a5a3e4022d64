"""Who may ask: the token, and the checks that keep other web sites away from a daemon on loopback."""

import hmac
import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from riskrace.web.problems import Problem
from riskrace.web.responses import page_response

_OPEN_ROUTES = ("/healthz", "/readyz")


class Access(NamedTuple):
    token: str
    allowed_hosts: tuple[str, ...]
    on_loopback: bool


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._allowed = {host.lower() for host in access.allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = self._refusal(scope["path"], Headers(scope=scope))
        answer: ASGIApp = problem.response() if problem else self._app
        if problem and (problem.status, scope["method"], scope["path"]) == (401, "GET", "/"):
            answer = page_response(401, problem.headers)  # it holds no data, and asks for the token
        await answer(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Problem | None:
        host, origin = headers.get("host"), headers.get("origin")
        # Off loopback the daemon's names are unknown, and a rebound name gets nowhere without the token.
        checks_host = self._access.on_loopback or (self._allowed and path not in _OPEN_ROUTES)
        if host and checks_host and not (is_loopback(name := _host_name(f"//{host}")) or name in self._allowed):
            return Problem(403, "The Host header names another site. If it is this daemon's, add it to allowed_hosts.")
        if origin and origin.partition("://")[2] != host and _host_name(origin) not in self._allowed:
            return Problem(403, "Requests from pages of another origin are refused.")
        if path in _OPEN_ROUTES or self._has_token(headers):
            return None
        return Problem(401, "Send the daemon's RISKRACE_TOKEN as a bearer token.", {"WWW-Authenticate": "Bearer"})

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else headers.get("password", "")  # rspamc sends Password
        return not self._access.token or hmac.compare_digest(given.encode(), self._access.token.encode())


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
