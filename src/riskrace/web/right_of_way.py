"""Ingest steps aside for a score or a scrape, since each would otherwise wait for the other's GIL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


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

    def give(self, seconds: float) -> None:
        """For no longer than `seconds`, so that ingest slows under a flood of requests, and never stops."""
        self._clear.wait(seconds)


RIGHT_OF_WAY = RightOfWay()
