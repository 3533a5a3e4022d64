"""What a model sees of a mail, and what finds the mail again."""

import hashlib
import html
import re
from typing import NamedTuple

from riskrace.records.mail.message import Message, decoded_header, parts_of, split_message, unwrapped
from riskrace.records.mail.verdicts import untagged

MAX_TEXT = 3000

_WORDED = {
    b"from": "from",
    b"to": "to",
    b"cc": "to",
    b"reply-to": "from",
    b"x-mailer": "mailer",
    b"user-agent": "mailer",
    b"list-id": "list",
}
_MARKUP = re.compile(r"<(?:!--.*?(?:-->|\Z)|(style|script)\b.*?(?:</\1|\Z)[^<>]*+>?|[a-z/!?][^<>]*+>?)", re.I | re.S)
_HOST = re.compile(r"://([\w.-]{1,100})")


class Mail(NamedTuple):
    fields: list[tuple[str, str]]  # namespace and text; the running text has namespace ""
    categories: list[str]
    message_id: str | None
    stamped_id: str | None  # a sender can forge it
    digest: int


def read_mail(raw: bytes) -> Mail:
    """Read as much of a message as can be read."""
    outer = split_message(raw)
    message = unwrapped(outer)
    headers, parts = message.headers, parts_of(message)
    subject = untagged(decoded_header(headers.get(b"subject", b"")))
    text = " ".join([*parts.plain, *(html.unescape(_MARKUP.sub(" ", page)) for page in parts.html)])
    fields = [("", f"{subject}\n{text.strip()[:MAX_TEXT]}"), ("subject", subject)]
    fields += [(space, decoded_header(headers[name])) for name, space in _WORDED.items() if name in headers]
    fields.append(("url", " ".join(_HOST.findall(" ".join(parts.plain + parts.html))[:100])))
    categories = [f"attachment:{kind}" for kind, _ in parts.attachments]
    message_id = decoded_header(headers.get(b"message-id", b"")).strip()
    stamped_id = decoded_header(outer.headers.get(b"x-riskrace-id", b"")).strip()
    return Mail(fields, categories, message_id or None, stamped_id or None, _digest(message))


def _digest(message: Message) -> int:
    content = message.headers.get(b"message-id", b"").strip() + message.body.translate(None, b"\n>")
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) or 1
