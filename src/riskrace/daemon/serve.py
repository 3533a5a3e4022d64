"""Run the daemon until SIGTERM or SIGINT."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from riskrace.daemon.replica import Replica
from riskrace.daemon.settings import Settings
from riskrace.daemon.trainer import Feeder, Trainer
from riskrace.daemon.warm_up import warm_up
from riskrace.errors import InputError, RiskraceError
from riskrace.web.app import build_app
from riskrace.web.guard import Access, is_loopback
from riskrace.web.server import WebServer

log = logging.getLogger(__name__)


def serve(settings: Settings, on_ready: Callable[[str], None], feeder: Feeder | None = None) -> None:
    """`on_ready` gets the daemon's URL. Once it is warm, signals only stop the loop, and a checkpoint follows."""
    host, port = settings.address
    if not (is_loopback(host) or settings.token):
        raise InputError(
            f"Anyone who can reach {host} could train the models. Set RISKRACE_TOKEN to listen off loopback."
        )
    stop = threading.Event()
    signals: list[int] = []  # a handler that set `stop` could interrupt this thread while it holds that event's lock
    sys.setswitchinterval(0.0005)  # a request waits this long for the GIL, each time it needs it
    service = Replica(settings, stop) if settings.follow else Trainer(settings, stop, feeder)
    try:
        service.load()
        with _listen(host, port) as listener:
            warm_up(settings)
            gc.freeze()  # or each full collection would walk numba's heap, and stall every thread
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda number, _: signals.append(number))
            service.start()
            access = Access(settings.token, settings.allowed_hosts, on_loopback=is_loopback(host))
            with WebServer(build_app(service, access), listener, stop):
                on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
                _notify("READY=1")
                while not (signals or stop.wait(0.1)):
                    pass
                stop.set()
                _notify("STOPPING=1")
    finally:
        stop.set()
        service.finish()
    if service.crashed:
        raise RiskraceError("Stopped on the error above. Nothing acknowledged is lost: start again to resume.")
    log.info("Stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --listen.") from None


def _notify(state: str) -> None:
    """Tell systemd, if it started the daemon with Type=notify."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
