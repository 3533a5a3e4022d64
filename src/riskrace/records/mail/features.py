"""What a model sees of a mail, and what finds the mail again."""

import html
import re
from itertools import pairwise
from typing import NamedTuple

from riskrace.records.mail.identity import digest_of
from riskrace.records.mail.message import Message, split_message, unwrapped
from riskrace.records.mail.parts import Parts, parts_of
from riskrace.records.mail.verdicts import untagged_addresses, untagged_subject

MAX_TEXT = 2000
MAX_HEADER_TEXT = 300
MAX_LINKS = 50
MAX_ATTACHMENTS = 20

# Only headers that the sender's software writes. Servers and filters add the rest on the way.
_ADDRESSES = {b"from": "from", b"reply-to": "from", b"sender": "list", b"to": "to", b"cc": "to"}
_DESCRIPTIONS = {b"x-mailer": "mailer", b"user-agent": "mailer", b"list-id": "list", b"organization": "from"}
_STRUCTURE = (
    b"date message-id in-reply-to references thread-index mime-version content-type content-transfer-encoding"
    b" content-disposition content-language list-unsubscribe list-post errors-to x-mimeole"
)
_LISTED = {name: name.decode() for name in (*_ADDRESSES, *_DESCRIPTIONS, *_STRUCTURE.split())}

# One pass that builds no tree: an HTML parser takes quadratic time on unclosed tags.
_MARKUP = re.compile(r"<(?:!--.*?(?:-->|\Z)|(style|script)\b.*?(?:</\1|\Z)[^<>]*+>?|[a-z/!?][^<>]*+>?)", re.I | re.S)
_HOST = re.compile(r"://(?:[^\s/@<>\"]{0,100}+@)?([\w.-]{1,100})")
_CHARSET = re.compile(r"charset=\W?([\w-]{1,30})")
_ZONE = re.compile(r":\d\d\s+([-+]\d{4}|[A-Z]{1,4})\b")
_STAMP = re.compile(r"[!-~]{1,200}")


class Mail(NamedTuple):
    fields: list[tuple[str, str]]  # namespace and text; the running text has namespace ""
    categories: list[str]
    message_id: str | None
    stamped_id: str | None  # a sender can forge it: it may find a scan that `digest` does not, and never marks a repeat
    digest: int


def read_mail(raw: bytes) -> Mail:
    """Read as much of a message as can be read. It never raises."""
    delivered = split_message(raw)
    message = unwrapped(delivered)
    parts = parts_of(message)
    message_id = message.header(b"message-id")[:MAX_HEADER_TEXT]
    stamp = delivered.header(b"x-riskrace-id") or message.header(b"x-riskrace-id")
    return Mail(
        _fields(message, parts, message_id),
        _categories(message, parts),
        message_id or None,
        stamp if _STAMP.fullmatch(stamp) else None,
        digest_of(message),
    )


def _fields(message: Message, parts: Parts, message_id: str) -> list[tuple[str, str]]:
    subject = untagged_subject(message.header(b"subject"))[:MAX_HEADER_TEXT]
    text = "\n".join([*map(_visible_text, parts.html), *parts.plain]).strip()[:MAX_TEXT]
    fields = [
        ("", f"{subject}\n{text}".strip()),
        ("subject", subject),
        ("url", " ".join(_HOST.findall(" ".join(parts.html + parts.plain))[:MAX_LINKS])),
        ("origin", message_id.partition("@")[2]),
    ]
    for name, space in _ADDRESSES.items():
        if name in message.headers:
            fields.append((space, untagged_addresses(message.header(name))[:MAX_HEADER_TEXT]))
    for name, space in _DESCRIPTIONS.items():
        if name in message.headers:
            fields.append((space, message.header(name)[:MAX_HEADER_TEXT]))
    return [field for field in fields if field[1]]


def _visible_text(page: str) -> str:
    text = _MARKUP.sub(" ", page).replace("&nbsp;", " ")
    return html.unescape(" ".join(text.split())[: 2 * MAX_TEXT])  # so cut, no entity has more digits than int() takes


def _categories(message: Message, parts: Parts) -> list[str]:
    names = [_LISTED[name] for name in message.headers if name in _LISTED]
    found = [f"header={name}" for name in names]
    found += [f"headers={upper},{lower}" for lower, upper in pairwise(names)]
    if kind := message.header(b"content-type").lower():
        found.append(f"type={kind.partition(';')[0][:60]}")
        found += [f"charset={charset}" for charset in _CHARSET.findall(kind)[:1]]
    if encoding := message.header(b"content-transfer-encoding").lower():
        found.append(f"encoding={encoding[:30]}")
    if zone := _ZONE.search(message.header(b"date")):
        found.append(f"zone={zone[1]}")
    if parts.html:
        found.append("html=with-plain" if parts.plain else "html=alone")
    for kind, file_name in parts.attachments[:MAX_ATTACHMENTS]:
        found.append(f"attachment={kind[:80]}")
        if "." in file_name:
            found.append(f"extension={file_name.rpartition('.')[2][:10].lower()}")
    return found
