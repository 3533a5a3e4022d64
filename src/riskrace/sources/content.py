"""The bytes of a plain, gzip or xz file, or of a pipe."""

import gzip
import io
import lzma
import os
import stat
import tempfile
import zlib
from typing import IO, Any, cast

from riskrace.errors import InputError

_MAGIC_BYTES = 6
_SPOOL_IN_MEMORY = 4 << 20


class _Counted(io.RawIOBase):
    """A file that knows how far it has been read, and whose first bytes can be seen first, even if it is a pipe."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self.magic = self._unread = file.read(_MAGIC_BYTES)
        self.done = 0

    def read(self, size: int = -1) -> bytes:
        """A system call at a time: within one long `read` of a pipe, a signal's handler may never run."""
        parts, self._unread = [self._unread[:size]], self._unread[size:]
        while (size := size - len(parts[-1])) and (part := self._file.read1(size)):
            parts.append(part)
        data = b"".join(filter(None, parts))
        self.done += len(data)
        return data

    read1 = read

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._unread, self.done = b"", self._file.seek(offset, whence)
        return self.done


class Content:
    """Uncompressed bytes from where `file` stands. Every failure is an InputError that names the cause."""

    def __init__(self, file: io.BufferedReader, name: str) -> None:
        self.name = name
        self._failure: InputError | None = None
        self._spool: IO[bytes] | None = None  # what a pipe has given, while it may be wanted again
        try:
            self._keeping = not (stat.S_ISREG(os.fstat(file.fileno()).st_mode) and file.tell() == 0)
            self._raw = _Counted(file)
        except OSError as error:
            raise unreadable(name, error) from error
        self._stream: Any = self._raw
        if self._raw.magic.startswith(b"\x1f\x8b"):
            self._stream = gzip.GzipFile(fileobj=self._stream)
        elif self._raw.magic == b"\xfd7zXZ\0":
            self._stream = lzma.LZMAFile(cast(IO[bytes], self._raw))  # noqa: SIM115
        self.compressed = self._stream is not self._raw
        if self._keeping:
            self._spool = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115

    @property
    def done(self) -> int:
        """How much of the file has been read, in its own bytes."""
        return self._raw.done

    def read(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end or just before damage, which the next call raises."""
        parts = []
        try:
            while size and (part := self._read_some(size)):
                parts.append(part)
                size -= len(part)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            self._failure = unreadable(self.name, error)
        if self._failure and not parts:
            raise self._failure
        return b"".join(parts)

    def _read_some(self, size: int) -> bytes:
        if self._spool and (again := self._spool.read(size)):
            return again
        data: bytes = b"" if self._failure else self._stream.read1(size)
        if self._spool and self._keeping:
            self._spool.write(data)
        return data

    def go_back(self, offset: int) -> None:
        """Read again from `offset`. A pipe can until `settle` is called."""
        if self._spool:
            self._spool.seek(offset)
        else:
            self._stream.seek(offset)
            self._failure = None

    def settle(self) -> None:
        self._keeping = False

    def close(self) -> None:
        if self._spool:
            self._spool.close()


def unreadable(name: str, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"Cannot read {name}: {error.strerror}.")
    return InputError(f"{name} is damaged or cut short: {error}. Replace it with a whole copy.")
