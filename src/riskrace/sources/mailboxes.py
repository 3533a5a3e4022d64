"""Mail that is already sorted into ham and spam: mbox files, Maildirs, folders of messages and single messages."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from riskrace.errors import InputError
from riskrace.records.decoded import MAX_RECORD_BYTES, Reason
from riskrace.records.mail.identity import arrival_of, digest_of
from riskrace.records.mail.message import split_message, unwrapped
from riskrace.records.reader import Reader
from riskrace.sources.delivery import Delivery, Refused, SavedPosition

log = logging.getLogger(__name__)

SOURCE = "mailboxes"
"""Its position lists every message read, wherever it lay: mail moves between files, and an mbox is rewritten."""

_BATCH_MESSAGES = 512
_BATCH_BYTES = 4 << 20
_BLOCK_BYTES = 1 << 20
_LOOKAHEAD_BYTES = 1024
# Not every program escapes a body line that starts with "From ", so a separator must look like one and head a header.
_SEPARATOR = re.compile(rb"\nFrom (?:\S{0,300} ?|.{0,300}\d:\d\d.{0,40})\r?\n>?[!-9;-~]{1,100}:")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_MAIL_HEADERS = frozenset(b"from to subject date message-id received return-path content-type".split())
_JUNK_FOLDER = re.compile(r"(?:^|\.)(?:junk|spam|bulk)(?:[ _-]?e?-?mail)?(?:\.|$)", re.IGNORECASE)
_OTHER_LABEL = {"ham": "spam", "spam": "ham"}


class _Place(NamedTuple):
    file: Path
    start: int
    size: int
    number: int  # within an mbox, from 1; 0 for a file that is one message

    def read(self) -> bytes:
        with self.file.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), self.size, self.start)

    def __str__(self) -> str:
        return f"{self.file} message {self.number}" if self.number else str(self.file)


class _Entry(NamedTuple):
    arrival: int | None
    digest: int
    label: str
    place: _Place
    checksum: int = 0
    refusal: Refused | None = None

    def key(self, label: str | None = None) -> str:
        return f"{(label or self.label)[0]}{self.digest:x}"


@dataclass
class Mailboxes:
    """Deliveries of the messages not read before, oldest first. `done` counts up to `total` messages."""

    _entries: list[_Entry]
    _reader: Reader
    _position: list[str]  # for each delivery so far, its messages' keys
    _seen: set[str]
    _as_audits: bool
    done: int = 0

    @property
    def total(self) -> int:
        return len(self._entries)

    @property
    def already_read(self) -> bool:
        return not self._entries

    def __iter__(self) -> Iterator[Delivery]:
        while self.done < self.total:
            entries, size = [], 0
            for entry in self._entries[self.done : self.done + _BATCH_MESSAGES]:
                entries.append(entry)
                if (size := size + (0 if entry.refusal else entry.place.size)) >= _BATCH_BYTES:
                    break
            self.done += len(entries)
            yield self._delivery(entries)

    def _delivery(self, entries: list[_Entry]) -> Delivery:
        records, places, refused, keys = [], [], [], []
        for entry in entries:
            if entry.refusal:
                refused.append(entry.refusal)
            elif (raw := _reread(entry)) is None:
                detail = "it was moved or changed during the replay; replay again to read it"
                refused.append(Refused(str(entry.place), Reason.malformed, detail))
                continue
            else:
                # Mail that has changed sides trains again, but the learners know it, so it must not judge them.
                is_new = entry.key(_OTHER_LABEL[entry.label]) not in self._seen
                source = "audit" if is_new and self._as_audits else "complaint"
                records.append({"mail": raw, "label": entry.label, "source": source})
                places.append(entry.place)
            keys.append(entry.key())
            self._seen.add(keys[-1])
        decoded = self._reader.records(records)
        refused += [Refused(str(places[place]), reason, detail) for place, reason, detail in decoded.rejections]
        self._position = [*self._position, " ".join(keys)]
        return Delivery(SOURCE, self._position, decoded.batch, refused)


def read_mailboxes(
    ham: Sequence[Path], spam: Sequence[Path], reader: Reader, saved_position: SavedPosition, *, as_audits: bool = True
) -> Mailboxes:
    """Index the mail under the paths. A path inside another, such as a Maildir's Junk folder, keeps its own label."""
    labels = {path.resolve(): "ham" for path in ham}
    for path in spam:
        if labels.setdefault(path.resolve(), "spam") == "ham":
            raise InputError(f"{path} is given as both ham and spam. Give each mailbox one label.")
    position = saved_position(SOURCE) or []
    seen = {key for keys in position for key in keys.split()}
    found = {entry.key(): entry for path, label in labels.items() for entry in _index(path, label, labels)}
    fresh = [entry for entry in _in_date_order(list(found.values())) if entry.key() not in seen]
    return Mailboxes(fresh, reader, position, seen, as_audits)


def _in_date_order(entries: list[_Entry]) -> list[_Entry]:
    """Runs of one label flatter a learner, so digests break ties and scatter undated mail among the rest."""
    dates = sorted(entry.arrival for entry in entries if entry.arrival is not None) or [0]

    def order(entry: _Entry) -> tuple[int, int]:
        return dates[entry.digest % len(dates)] if entry.arrival is None else entry.arrival, entry.digest

    return sorted(entries, key=order)


def _index(path: Path, label: str, labels: dict[Path, str]) -> list[_Entry]:
    try:
        if not path.is_dir() and not path.is_file():
            raise InputError(f"{path} {'is no file or folder' if path.exists() else 'does not exist'}.")
        entries = [entry for place in _places(path, label, labels) if (entry := _entry(place, label))]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if all(entry.refusal for entry in entries):
        cause = f" ({refusal.where}: {refusal.detail})" if entries and (refusal := entries[0].refusal) else ""
        raise InputError(f"{path} holds no mail{cause}. Give an mbox, a Maildir, a folder of messages or a message.")
    return entries


def _places(path: Path, label: str, labels: dict[Path, str]) -> Iterator[_Place]:
    if path.is_file():
        yield from _places_in_file(path)
        return
    in_maildir = _is_maildir(path)
    for child in sorted(path.iterdir()):
        if child in labels or _is_housekeeping(child, in_maildir):
            continue
        if child.is_symlink() and child.is_dir():
            log.warning("Skipped %s, a link to a folder. Name it to read it.", child)
        elif label == "ham" and _JUNK_FOLDER.search(child.name) and (child.is_dir() or not child.suffix):
            log.warning("Skipped %s, which by its name is not ham. Name it to read it.", child)
        else:
            yield from _places(child, label, labels)


def _is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() or ((folder / "new").is_dir() and (folder / "tmp").is_dir())


def _is_housekeeping(path: Path, in_maildir: bool) -> bool:
    """Indexes, settings and unfinished deliveries. A Maildir's subfolders start with a dot but hold mail."""
    if path.is_dir():
        return (in_maildir and path.name == "tmp") or (path.name.startswith(".") and not _is_maildir(path))
    return in_maildir or path.name.startswith(".") or path.suffix == ".msf" or not path.is_file()


def _places_in_file(path: Path) -> Iterator[_Place]:
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        starts = [0]
        is_mbox = file.read(16).lstrip(b"\xef\xbb\xbf\r\n").startswith(b"From ")
        if is_mbox and not (path.parent.name in ("cur", "new") and _is_maildir(path.parent.parent)):
            for offset in range(16, size, _BLOCK_BYTES):
                block = os.pread(file.fileno(), _BLOCK_BYTES + _LOOKAHEAD_BYTES, offset)
                found = (match.start() for match in _SEPARATOR.finditer(block))
                starts += [offset + start + 1 for start in found if start < _BLOCK_BYTES]
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], size], strict=True), 1):
        if stop > start:
            yield _Place(path, start, stop - start, number if len(starts) > 1 else 0)


def _entry(place: _Place, label: str) -> _Entry | None:
    if place.size > MAX_RECORD_BYTES:
        return _refused(place, label, Reason.too_large, f"it is over {MAX_RECORD_BYTES >> 20} MiB")
    raw = place.read()
    message = unwrapped(split_message(raw))
    if _MAIL_HEADERS.isdisjoint(message.headers):
        return _refused(place, label, Reason.malformed, "it has no mail header; if it is compressed, unpack it")
    if b"x-imap" in message.headers and message.says(b"subject", b"folder internal data"):
        return None  # an IMAP server's note to itself at the top of an mbox
    return _Entry(arrival_of(message), digest_of(message), label, place, hash(raw))


def _refused(place: _Place, label: str, reason: Reason, detail: str) -> _Entry:
    digest = int.from_bytes(hashlib.sha256(repr(place).encode()).digest()[:8])
    return _Entry(None, digest, label, place, refusal=Refused(str(place), reason, detail))


def _reread(entry: _Entry) -> bytes | None:
    try:
        raw = entry.place.read()
    except OSError:
        return None
    if hash(raw) != entry.checksum:
        return None
    return _ESCAPED_FROM.sub(rb"\n\1", raw) if raw.startswith(b"From ") else raw
