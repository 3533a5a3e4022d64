"""Ingest steps aside while a message is being scored, since each would otherwise wait for the other's GIL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT_SECONDS = 0.005  # so that ingest slows under a flood of requests, and never stops


class RightOfWay:
    """One for the whole process, as the GIL is. Only the web's event loop claims it."""

    def __init__(self) -> None:
        self._claims = 0
        self._clear = threading.Event()
        self._clear.set()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._claims += 1
        self._clear.clear()
        try:
            yield
        finally:
            self._claims -= 1
            if not self._claims:
                self._clear.set()

    def give(self) -> None:
        self._clear.wait(_LONGEST_WAIT_SECONDS)


RIGHT_OF_WAY = RightOfWay()
