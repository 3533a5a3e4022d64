"""What every file format offers."""

from abc import ABC, abstractmethod

from riskrace.records.decoded import Decoded, Purpose
from riskrace.records.reader import Reader


class Format(ABC):
    """How to read one file, in pieces of whole records. It keeps nothing between pieces."""

    def __init__(self, reader: Reader, start: int) -> None:
        self.reader = reader
        self.start = start  # bytes of byte-order mark, title and header, to skip
        self.remarks: list[str] = []  # what was inferred that the user should know

    def cut(self, data: bytes) -> int:
        """The length of the longest prefix that holds whole records."""
        return data.rfind(b"\n") + 1

    @abstractmethod
    def decode(self, data: bytes, purpose: Purpose = Purpose.example) -> Decoded:
        """Read whole records, of which the last may lack its newline. Places are lines of `data`."""


class JsonLines(Format):
    def decode(self, data: bytes, purpose: Purpose = Purpose.example) -> Decoded:
        return self.reader.lines(data, purpose)


def broken_lines(data: bytes) -> list[int]:
    """The lines that are not UTF-8."""
    if repaired(data) == data:
        return []
    return [place for place, line in enumerate(data.split(b"\n")) if repaired(line) != line]


def repaired(data: bytes) -> bytes:
    return data if data.isascii() else data.decode(errors="replace").encode()
