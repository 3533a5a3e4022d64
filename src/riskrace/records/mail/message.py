"""A raw message as its sender wrote it: listed headers, body and decoded parts."""

import binascii
import re
from typing import NamedTuple

from fast_mail_parser import ParseError, parse_email

MAX_HEAD_BYTES = 1 << 20
MAX_HEADER_BYTES = 2048
MAX_PARTS = 500
MAX_PART_BYTES = 256 << 10
MAX_BODY_BYTES = 1 << 20
MAX_WRAPPERS = 3

_FIELD = re.compile(rb"\n([!-9;-~]++)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)")
_STRAY_LINE = re.compile(rb"\n(?![ \t]|[!-9;-~]++[ \t]*+:)(.+)")
_ENVELOPE = re.compile(rb"(?:\xef\xbb\xbf)?\n*+(?:>?From (?![ \t]*:).*\n)?")
_BOUNDARY = re.compile(rb"\n--.*\n?")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]+")
_WRAPPER_MARK = re.compile(rb"x-spam-type=\"?original|before SpamAssassin|Spam detection software, running on")

Headers = dict[bytes, bytes]
"""The topmost value of each header, by its name in lower case."""


class Message(NamedTuple):
    headers: Headers
    body: bytes


class Parts(NamedTuple):
    plain: list[str]
    html: list[str]
    attachments: list[tuple[str, str]]  # media type, file name


def split_message(raw: bytes) -> Message:
    """Headers and body, with LF line ends. Lines among the headers that are no header join the body."""
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n")
    envelope = _ENVELOPE.match(raw)
    return _split(raw[envelope.end() if envelope else 0 :])


def _split(raw: bytes) -> Message:
    head, _, body = (b"\n" + raw).partition(b"\n\n")
    head = head[:MAX_HEAD_BYTES]
    headers = {name.lower(): value[:MAX_HEADER_BYTES] for name, value in reversed(_FIELD.findall(head))}
    if strays := _STRAY_LINE.findall(head):
        body = body + b"\n".join(strays) if not body or b"content-type" in headers else b"\n".join([*strays, b"", body])
    return Message(headers, body)


def unwrapped(message: Message) -> Message:
    """The original, if `message` is SpamAssassin's report with the original attached."""
    for _ in range(MAX_WRAPPERS):
        if b"multipart/mixed" not in message.headers.get(b"content-type", b"").lower():
            break
        first = _BOUNDARY.search(b"\n" + message.body[:1024])
        if not first or not _WRAPPER_MARK.search(message.body, 0, 1 << 16):
            break
        pieces = (b"\n" + message.body).split(first[0].rstrip(), 4)
        if len(pieces) != 4:
            break
        attached = _split(pieces[2].removeprefix(b"\n"))
        kind = attached.headers.get(b"content-type", b"").lower()
        if not (kind.startswith(b"message/rfc822") or b"x-spam-type" in kind):
            break
        message = split_message(attached.body)
    return message


def decoded_header(value: bytes) -> str:
    if b"=?" not in value:
        return value.decode(errors="replace")
    return parse_email(b"Subject: " + value + b"\n\n", mode="metadata").subject


def parts_of(message: Message) -> Parts:
    body = _abridged(message.body)
    try:
        return _parse(message.headers, body)
    except ParseError:
        return _salvage(message.headers, body)


def _abridged(body: bytes) -> bytes:
    """The opening of each part, so that a large attachment hides no text behind it."""
    if len(body) <= MAX_PART_BYTES:
        return body
    pieces = body.split(b"\n--", MAX_PARTS)[:MAX_PARTS]
    return b"\n--".join(piece[:MAX_PART_BYTES] for piece in pieces)[:MAX_BODY_BYTES]


def _parse(headers: Headers, body: bytes) -> Parts:
    kind = headers.get(b"content-type", b"text/plain")
    encoding = headers.get(b"content-transfer-encoding", b"8bit")
    mail = parse_email(b"Content-Type: %b\nContent-Transfer-Encoding: %b\n\n%b" % (kind, encoding, body), mode="lazy")
    return Parts(mail.text_plain, mail.text_html, [(part.mimetype, part.filename) for part in mail.attachments])


def _salvage(headers: Headers, body: bytes) -> Parts:
    """Read each part by itself, where the parser refuses the whole."""
    found = Parts([], [], [])
    pieces = [Message(headers, body)]
    if b"multipart/" in headers.get(b"content-type", b"").lower():
        pieces = [_split(piece) for piece in _BOUNDARY.split(b"\n" + body, MAX_PARTS)]
    for headers, body in pieces:
        if b"multipart/" in headers.get(b"content-type", b"").lower():
            del headers[b"content-type"]
        if b"base64" in headers.pop(b"content-transfer-encoding", b"").lower():
            digits = _NOT_BASE64.sub(b"", body)
            body = binascii.a2b_base64(digits[: len(digits) // 4 * 4])
        try:
            parts = _parse(headers, body)
        except ParseError:
            continue
        found = Parts(found.plain + parts.plain, found.html + parts.html, found.attachments + parts.attachments)
    return found
