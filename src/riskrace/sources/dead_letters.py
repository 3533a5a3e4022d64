"""Refused records, kept for someone to look at."""

import base64
import json
import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from riskrace.errors import InputError
from riskrace.sources.delivery import MAX_RAW_BYTES, Refused

log = logging.getLogger(__name__)


class DeadLetterFile:
    """JSON Lines for any thread to write. At `max_bytes` the file replaces `<path>.1`, and a new one begins.

    A failing disk loses letters, with one warning each time it starts to, and never stops a stream.
    """

    def __init__(self, path: Path | str, max_bytes: int = 64 << 20) -> None:
        self._path, self._max_bytes = Path(path), max_bytes
        self._turn = threading.Lock()
        self._failing = False
        try:
            self._append([])
        except OSError as error:
            raise InputError(f"Cannot write dead letters to {path}: {error.strerror}.") from error

    def write(self, stream: str, refused: Sequence[Refused]) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        lines = [_line(time, stream, each) for each in reversed(refused)]
        with self._turn:
            try:
                while lines:
                    self._append(lines)
                self._failing = False
            except OSError as error:
                if not self._failing:
                    log.warning("Dead letters are lost until %s can be written: %s", self._path, error.strerror)
                self._failing = True

    def close(self) -> None:
        """Nothing stays open between writes, so the file may be moved or deleted at any time."""

    def _append(self, lines: list[bytes]) -> None:
        """Move lines from the end of the list to the file, and set the file aside if some do not fit."""
        with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            size, data = os.fstat(file.fileno()).st_size, bytearray()
            while lines and (size + len(data) == 0 or size + len(data) + len(lines[-1]) <= self._max_bytes):
                data += lines.pop()
            try:
                while data:
                    del data[: file.write(data)]
            except OSError:
                with suppress(OSError):
                    file.truncate(size)  # half a line would spoil the next one too
                raise
        if lines and self._path.is_file():
            target = self._path.resolve()
            target.replace(f"{target}.1")


def _line(time: str, stream: str, refused: Refused) -> bytes:
    letter = {
        "time": time,
        "stream": stream,
        "where": refused.where,
        "reason": refused.reason,
        "detail": refused.detail,
    }
    raw = refused.raw[:MAX_RAW_BYTES]
    try:
        letter["record"] = raw.decode()
    except UnicodeDecodeError:
        letter["record_base64"] = base64.b64encode(raw).decode()
    return json.dumps(letter).encode() + b"\n"
