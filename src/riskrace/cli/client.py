"""The commands that ask a running daemon. They import nothing heavy."""

import json
import os
import sys
from argparse import Namespace
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from riskrace.cli.arguments import DEFAULT_URL
from riskrace.cli.logs import printable
from riskrace.errors import InputError, RiskraceError
from riskrace.store.disk import write_atomically

_TIMEOUT_SECONDS = 60


def status(arguments: Namespace) -> None:
    body = _ask(arguments, "/v1/status")
    if not _printed_as_json(arguments, body):
        from riskrace.cli.tables import show_status

        show_status(json.loads(body))


def best(arguments: Namespace) -> None:
    body = _ask(arguments, "/v1/best")
    answer = json.loads(body)
    if arguments.save:
        name = answer["best"]["id"] if answer["best"] else "best"  # with none, the daemon says why
        model = _ask(arguments, f"/v1/hypotheses/{name}/model")
        with write_atomically(arguments.save) as file:  # a filter may be loading the file that it replaces
            file.write(model)
        print(f"Saved hypothesis {name} to {arguments.save}", file=sys.stderr)
    if not _printed_as_json(arguments, body):
        from riskrace.cli.tables import show_best

        show_best(answer)


def score(arguments: Namespace) -> None:
    kind = "application/json"
    if arguments.mail:
        sent, kind = _read(arguments.mail), "message/rfc822"
    elif arguments.text and arguments.text != ["-"]:
        sent = json.dumps({"text": " ".join(arguments.text)}).encode()
    else:
        sent = _read("-")
    body = _ask(arguments, "/v1/score", sent, kind, model=arguments.model, explain=int(arguments.explain))
    answers = [json.loads(line) for line in body.splitlines()]
    if not _printed_as_json(arguments, body):
        for answer in answers:
            print(printable(_scored(answer)))
            for term in answer.get("terms", ()):
                print(f"    {term['weight']:+.3f}  {printable(term['term'])}")
    if unread := sum("error" in answer for answer in answers):
        raise InputError(f"{unread} of {len(answers)} records could not be scored.")


def enter(arguments: Namespace) -> None:
    body = _ask(arguments, "/v1/hypotheses", _read(arguments.file), "application/octet-stream")
    if not _printed_as_json(arguments, body):
        answer = json.loads(body)
        if answer["calibrating"]:
            next_step = "It races once fresh ham has certified its threshold"
        else:
            next_step = "It is judged on examples from now on"
        print(f"Entered as hypothesis {answer['id']}. {next_step}.")


def _scored(answer: dict[str, Any]) -> str:
    if error := answer.get("error"):
        return f"error  line {error['line']}: {error['detail']}"
    model = "the leader" if answer["model"] == "leader" else f"hypothesis {answer['model']}"
    caution = ", threshold not certified" if answer.get("certified") is False else ""
    return f"{'spam' if answer['spam'] else 'ham':<5} {answer['score']:+.3f}  by {model} ({answer['learner']}{caution})"


def _printed_as_json(arguments: Namespace, body: bytes) -> bool:
    if arguments.json:
        sys.stdout.buffer.write(body.rstrip() + b"\n")
    return bool(arguments.json)


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None


def _ask(arguments: Namespace, route: str, body: bytes | None = None, kind: str = "", **query: Any) -> bytes:
    """Straight to the daemon: no proxy and no redirect may carry the token elsewhere."""
    url = arguments.url or os.environ.get("RISKRACE_URL") or DEFAULT_URL
    query = {key: value for key, value in (query | {"stream": arguments.stream}).items() if value}
    headers = {"Content-Type": kind} if kind else {}
    if token := os.environ.get("RISKRACE_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        connection = connect(parts.hostname or "", parts.port, timeout=_TIMEOUT_SECONDS)
        connection.request(
            "GET" if body is None else "POST", f"{parts.path.rstrip('/')}{route}?{urlencode(query)}", body, headers
        )
        response = connection.getresponse()
        answer = response.read()
    except ValueError as error:
        raise InputError(f"Cannot ask {url}: {error}.") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or error
        raise RiskraceError(f"No daemon answers at {url}: {cause}. Start `riskrace serve`, or give --url.") from None
    answered = response.headers.get_content_type()
    if answered == "application/problem+json":
        raise (InputError if response.status < 429 else RiskraceError)(printable(json.loads(answer)["detail"]))
    if response.status != 200 or not answered.startswith("application/"):
        raise RiskraceError(f"{url} answers {response.status} with {answered}. Is it a riskrace daemon?")
    return answer
