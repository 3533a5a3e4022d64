"""Which mail a message is, and when it came. Neither is ever a feature."""

import calendar
import hashlib
from email.utils import parsedate_tz

from riskrace.records.mail.message import Message
from riskrace.records.mail.verdicts import untagged_addresses, untagged_subject


def digest_of(message: Message) -> int:
    """A nonzero 64-bit hash that is the same for a mail as it was scanned and as a mailbox stores it."""
    name = message.header(b"message-id").strip("<> ")
    if not name:
        addresses = [untagged_addresses(message.header(header)) for header in (b"from", b"to")]
        name = repr([*addresses, message.header(b"date"), untagged_subject(message.header(b"subject"))])
    digest = hashlib.sha256(name.encode() + b"\n")
    digest.update(message.body.translate(None, b" \t\r\n>"))  # an mbox puts > before some lines
    return int.from_bytes(digest.digest()[:8]) or 1


def arrival_of(message: Message) -> int | None:
    """Seconds since 1970, by the last server to receive the mail or else by its sender."""
    for header in (b"received", b"delivery-date", b"date"):
        try:
            if date := parsedate_tz(message.headers.get(header, b"").rpartition(b";")[2][:200].decode("latin-1")):
                return calendar.timegm(date[:6]) - (date[9] or 0)
        except (ValueError, OverflowError):
            continue
    return None
