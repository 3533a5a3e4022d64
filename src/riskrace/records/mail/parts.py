"""The decoded MIME parts of a message, as far as they can be read."""

import binascii
import re
from typing import NamedTuple

from fast_mail_parser import ParseError, parse_email

from riskrace.records.mail.message import MAX_HEADER_BYTES, Message, split_part

MAX_PARTS = 500
MAX_PART_BYTES = 128 << 10
MAX_BODY_BYTES = 512 << 10

_DELIMITER = re.compile(rb"\n--.*\n?")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")


class Parts(NamedTuple):
    plain: list[str]
    html: list[str]
    attachments: list[tuple[str, str]]  # media type, file name


def parts_of(message: Message) -> Parts:
    body = _abridged(message.body)
    kind = message.headers.get(b"content-type", b"text/plain")
    parts = _parsed(kind, message.headers.get(b"content-transfer-encoding", b"8bit"), body)
    return parts if parts.plain or parts.html else _salvaged(Message(message.headers, body))


def _abridged(body: bytes) -> bytes:
    """The opening of each part, so that a large attachment hides no text behind it."""
    if len(body) <= MAX_PART_BYTES:
        return body
    pieces = body.split(b"\n--", MAX_PARTS)[:MAX_PARTS]
    share = min(MAX_PART_BYTES, MAX_BODY_BYTES // len(pieces))
    return b"\n--".join(piece if len(piece) <= share else _whole_lines(piece[:share]) for piece in pieces)


def _whole_lines(piece: bytes) -> bytes:
    """Without a last line that may stop halfway through an encoded character."""
    return piece[: piece.rfind(b"\n", -1000) + 1] or piece


def _parsed(kind: bytes, encoding: bytes, body: bytes) -> Parts:
    if kind[:5].lower() == b"text/" and b"charset" not in kind.lower():
        kind = kind.rstrip(b"; ") + b"; charset=utf-8"
    head = b"Content-Type: %b\nContent-Transfer-Encoding: %b\n\n" % (kind[:MAX_HEADER_BYTES], encoding[:100])
    try:
        mail = parse_email(head + body, mode="lazy")
    except ParseError:
        return Parts([], [], [])
    return Parts(mail.text_plain, mail.text_html, [(part.mimetype, part.filename) for part in mail.attachments])


def _salvaged(message: Message) -> Parts:
    """Each part read by itself, for a message whose structure or encoding hides all its text from the parser."""
    pieces = [message]
    if message.says(b"content-type", b"multipart/"):
        pieces = [split_part(piece) for piece in _DELIMITER.split(b"\n" + message.body, MAX_PARTS)]
    found = Parts([], [], [])
    for piece in pieces:
        kind, body = piece.headers.get(b"content-type", b""), piece.body
        if b"/" not in kind or piece.says(b"content-type", b"multipart/"):
            kind = b"text/plain"
        if piece.says(b"content-transfer-encoding", b"base64"):
            digits = _NOT_BASE64.sub(b"", body)
            body = binascii.a2b_base64(digits + b"AAA"[: -len(digits) % 4])
        quoted = piece.says(b"content-transfer-encoding", b"quoted-printable")
        parts = _parsed(kind, b"quoted-printable" if quoted else b"8bit", body)
        found.plain.extend(text for text in parts.plain if text.strip())
        found.html.extend(parts.html)
        found.attachments.extend(parts.attachments)
    return found
