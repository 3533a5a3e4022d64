"""A file that is read as it grows, through rotation, truncation and restarts.

Files are told apart by content, as in `replay`, so opening one again never counts anything twice.
Whenever the file at the path is opened, those rotated away from it since the last opening are finished first.
"""

import io
import logging
import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from riskrace.errors import InputError, RiskraceError
from riskrace.records.reader import Reader
from riskrace.sources.chunks import Chunks, no_rows
from riskrace.sources.content import Content, unreadable
from riskrace.sources.delivery import Delivery, Position, Sink
from riskrace.sources.progress import Progress
from riskrace.sources.rotation import Cursor, Rewritten, Watched, neighbours

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.5  # how long writers get to finish with a file that was rotated or truncated

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


def follow_file(path: Path | str, reader: Reader, sink: Sink, stop: threading.Event) -> None:
    """Deliver the records of the file at `path` until `stop` is set or the stream ends."""
    with suppress(_Stopped):
        _Follower(Path(path).absolute(), reader, sink, stop).run()


class _Follower:
    def __init__(self, path: Path, reader: Reader, sink: Sink, stop: threading.Event) -> None:
        self._path, self._reader, self._sink, self._stop = path, reader, sink, stop
        self._source = f"follow:{path}"
        self._delivered: dict[str, Position] = {}  # newer than the checkpoint
        self._finished = ""  # the source of the cursor's file, once it has been read to its end
        self._problem: str | None = None

    def run(self) -> None:
        while True:
            before = _signature(self._path)
            try:
                if self._follow():
                    continue
                self._report(None)
            except OSError as error:
                self._report_unreadable(error)
            except InputError as error:
                self._report(str(error))
            for _ in range(round(60 / POLL_SECONDS)):  # a failing disk may recover with no sign on the file
                self._wait(POLL_SECONDS)
                if _signature(self._path) != before:
                    break

    def _follow(self) -> bool:
        """Read the file at the path for as long as that makes sense. True if another has taken its place."""
        if not self._position(self._source):
            _, _, _, modified = _signature(self._path) or (0, 0, 0, time.time_ns())
            self._move_cursor(Cursor("", 0, modified))
        if not self._path.exists():
            self._finish_rotated(None)
        with suppress(Rewritten), _opened(self._path) as (content, status):
            self._finish_rotated(status)
            chunks = Chunks(content, self._reader, self._position, growing=not content.compressed)
            if not chunks.begun and not content.compressed:
                return False
            if self._cursor.source not in ("", chunks.source, self._finished):
                log.warning("%s holds a new file and the old one is not beside it: its unread end is lost", self._path)
            self._move_cursor(Cursor(chunks.source, status.st_ino, status.st_mtime_ns))
            self._pass_edit(chunks, self._resume(chunks), self._path)
            self._report(None)
            if content.compressed:
                self._finish(chunks)
                return False
            self._read_until_replaced(chunks, status)
            return True
        self._wait(QUIET_SECONDS)
        return True

    def _read_until_replaced(self, chunks: Chunks, status: os.stat_result) -> None:
        while not self._replaced(status):
            self._deliver(chunks.available())
            self._wait(POLL_SECONDS)
        while True:
            self._wait(QUIET_SECONDS)
            if not self._deliver(chunks.available()):
                break
        self._finish(chunks)

    def _replaced(self, status: os.stat_result) -> bool:
        """Whether writers have moved on to a new file at the path."""
        try:
            now = self._path.stat()
        except OSError as error:
            self._report_unreadable(error)
            return False
        self._report(None)
        return now.st_size > 0 and not os.path.samestat(now, status)

    def _resume(self, chunks: Chunks) -> Progress:
        for _ in chunks.resume():
            self._wait(0)
        assert chunks.progress
        return chunks.progress

    def _pass_edit(self, chunks: Chunks, progress: Progress, path: Path) -> None:
        if lines := progress.lines_before_edit:
            log.warning("%s was edited or cut short, so its first %d lines are taken as counted", path, lines)
            self._deliver(chunks.skip_to_line(lines))

    def _finish(self, chunks: Chunks) -> None:
        self._deliver(chain(chunks.available(), chunks.last()))
        self._finished = chunks.source

    def _finish_rotated(self, live: os.stat_result | None) -> None:
        cursor = self._cursor
        for path, rotated_since in neighbours(self._path, cursor, live):
            try:
                with _opened(path) as (content, _):
                    chunks = Chunks(content, self._reader, self._position)
                    if rotated_since or chunks.source == cursor.source:
                        progress = self._resume(chunks)
                        if not progress.falls_short:  # as a copy does that is unfinished, or was taken too early
                            self._pass_edit(chunks, progress, path)
                            self._deliver(chain(chunks.available(), chunks.last()))
                        if chunks.source == cursor.source:
                            self._finished = chunks.source
            except (OSError, InputError, Rewritten) as error:
                if rotated_since:
                    log.warning("Records rotated from %s to %s may be lost: %s", self._path, path.name, error)

    @property
    def _cursor(self) -> Cursor:
        return Cursor._make(self._position(self._source) or ())

    def _move_cursor(self, cursor: Cursor) -> None:
        if not self._position(self._source) or self._cursor[:2] != cursor[:2]:
            self._deliver([Delivery(self._source, list(cursor), no_rows(self._reader), [])])

    def _position(self, source: str) -> Position | None:
        return self._delivered.get(source) or self._sink.saved_position(source)

    def _deliver(self, deliveries: Iterable[Delivery]) -> bool:
        """True if there were any."""
        delivery = None
        for delivery in deliveries:
            self._wait(0)
            try:
                self._sink.deliver(delivery)
            except RiskraceError:
                raise _Stopped from None
            self._delivered[delivery.source] = delivery.position
        return delivery is not None

    def _report_unreadable(self, error: OSError) -> None:
        self._report(f"{unreadable(str(self._path), error)} It is read as soon as it can be.")

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._sink.report(self._source, problem)

    def _wait(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise _Stopped


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Content, os.stat_result]]:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError(f"{path} is not a regular file, so it cannot be followed. Give a pipe to `riskrace replay`.")
    with path.open("rb") as file:
        yield Content(io.BufferedReader(Watched(file.fileno())), str(path)), os.fstat(file.fileno())


def _signature(path: Path) -> tuple[int, int, int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns
    return None
