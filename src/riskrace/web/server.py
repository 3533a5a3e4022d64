"""uvicorn on a thread of its own."""

import socket
import threading
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from riskrace.errors import RiskraceError
from riskrace.web.connections import Connection


class WebServer:
    """Serves while its `with` block runs. Should it die, it sets `stop`."""

    def __init__(self, app: ASGIApp, listener: socket.socket, stop: threading.Event) -> None:
        config = uvicorn.Config(
            app,
            http=Connection.factory(),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        self._server, self._listener, self._stop = uvicorn.Server(config), listener, stop
        self._ended = False
        self._thread = threading.Thread(target=self._run, name="web", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        while not self._server.started:
            self._thread.join(0.005)
            if not self._thread.is_alive():
                raise RiskraceError("The web server could not start.")
        return self

    def __exit__(self, *_: object) -> None:
        died, self._server.should_exit = self._ended, True
        self._thread.join()
        if died:
            raise RiskraceError("The web server stopped on the error above. Start again to resume.")

    def _run(self) -> None:
        try:
            self._server.run([self._listener])
        finally:
            self._ended = True
            self._stop.set()
