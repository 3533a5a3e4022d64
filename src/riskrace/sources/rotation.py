"""What log rotation does to a followed file: moves it aside, or empties it in place."""

import io
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_WINDOW = 4096
_BLOCK = 1 << 20


class Cursor(NamedTuple):
    """The file that was last opened at a followed path."""

    source: str
    inode: int
    modified: int


def neighbours(path: Path, cursor: Cursor, live: os.stat_result | None) -> list[tuple[Path, bool]]:
    """Files beside `path` that may hold its records, oldest first, each with whether it is a rotation since `cursor`.

    The others can only be the cursor's file, which their content must show.
    """
    name, stem, suffix = map(re.escape, (path.name, path.stem, path.suffix))
    rotation = re.compile(
        rf"({name}[-._]\d[-._\dT]*|{stem}(\.\d+|[-._]\d{{4}}-?\d\d-?\d\d[-._\dT]*){suffix})(\.[gx]z)?"
    )
    found = []
    with suppress(OSError):
        for other in path.parent.iterdir():
            with suppress(OSError):
                status = other.stat()
                alike = other.name.startswith(path.stem) or status.st_ino == cursor.inode
                is_live = other == path or (live and os.path.samestat(status, live))
                if alike and not is_live and status.st_mtime_ns >= cursor.modified:
                    newer = status.st_mtime_ns > cursor.modified
                    found.append((status.st_mtime_ns, other, newer and bool(rotation.fullmatch(other.name))))
    found.sort(key=lambda each: each[1], reverse=True)  # among equal times, .2 is older than .1
    return [(other, rotated) for _, other, rotated in sorted(found, key=lambda each: each[0])]


class Rewritten(Exception):
    """The bytes that were read are no longer in the file."""


class Watched(io.RawIOBase):
    """An open file whose reads raise Rewritten once it has been truncated, even if it has grown again.

    It leaves out the hole at the start of a truncated file whose writer has kept its offset.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._origin = self._offset = 0
        if self._at(0, 8) == bytes(8):
            while (block := self._at(0, _BLOCK)) and (zeros := len(block) - len(block.lstrip(b"\0"))):
                self._origin += zeros
        self._first, self._recent = self._at(0, _WINDOW), b""

    def readinto(self, buffer: Any) -> int:
        data = self._at(self._offset, len(buffer))
        before = self._at(self._offset - len(self._recent), len(self._recent))  # checked after the read that it guards
        if before != self._recent or self._at(0, len(self._first)) != self._first:
            raise Rewritten
        buffer[: len(data)] = data
        self._offset += len(data)
        self._recent = (self._recent + data[-_WINDOW:])[-_WINDOW:]
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET:
            start = max(offset - _WINDOW, 0)
            self._offset, self._recent = offset, self._at(start, offset - start)
        return self._offset

    def fileno(self) -> int:
        return self._descriptor

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _at(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, self._origin + offset)
