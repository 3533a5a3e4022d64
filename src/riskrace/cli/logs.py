"""Logs, on standard error."""

import logging
import sys
from contextlib import suppress


class _Handler(logging.Handler):
    """Looks standard error up each time, since a progress bar stands in for it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = printable(record.getMessage()), None
        with suppress(OSError):  # a log on a full disk must not stop whoever writes to it
            print(self.format(record), file=sys.stderr, flush=True)


def start_logging(level: int, *, timed: bool) -> None:
    layout = "%(asctime)s %(levelname)s %(message)s" if timed else "%(message)s"
    logging.basicConfig(level=logging.WARNING, format=layout, handlers=[_Handler()])
    logging.getLogger("riskrace").setLevel(level)


def printable(text: str) -> str:
    """Users' text, unable to move a terminal's cursor or to forge a line of the log."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
