"""Telling a file's format from its first bytes."""

from codecs import BOM_UTF8

from riskrace.records.formats.base import Format, JsonLines
from riskrace.records.reader import Reader


def detect(head: bytes, name: str, reader: Reader) -> Format:
    """The format of the file that starts with `head`: 64 kB or more, or all of it."""
    return JsonLines(reader, len(BOM_UTF8) * head.startswith(BOM_UTF8))
