"""A topic that receives each rejected record."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from riskrace.sources.delivery import Refused
from riskrace.sources.kafka.client import client_options, connect, milliseconds
from riskrace.sources.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

_MAX_WAITING_BYTES = 32 << 20
_LETTER_BYTES = 512  # that a letter takes beside its record


class DeadLetterTopic:
    """A letter's value is the record, its key the stream, and its headers say where it was and why it was refused.

    Learning never waits for letters. Those that cannot be sent are dropped, with a warning.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._options = settings, client_options(settings)
        self._waiting: list[tuple[str, Refused]] = []
        self._size = self._dropped = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._producer: KafkaProducer | None = None
        self._thread = threading.Thread(target=self._run, name="kafka-dead-letters", daemon=True)
        self._thread.start()

    def write(self, stream: str, refused: Sequence[Refused]) -> None:
        with self._lock:
            for record in refused:
                if self._size < _MAX_WAITING_BYTES:
                    self._waiting.append((stream, record))
                    self._size += len(record.raw) + _LETTER_BYTES
                else:
                    self._dropped += 1

    def close(self) -> None:
        self._closing.set()
        self._thread.join(self._settings.timeout_seconds)

    def _run(self) -> None:
        while not self._closing.wait(0.5):
            self._send_waiting()
        self._send_waiting()
        if self._producer:
            self._producer.close(timeout=0)

    def _send_waiting(self) -> None:
        with self._lock:
            letters, dropped = self._waiting, self._dropped
            self._waiting, self._size, self._dropped = [], 0, 0
        cause: object = "records are rejected faster than they can be sent"
        sent = 0
        try:
            for future in [self._send(*letter) for letter in letters]:
                future.get(self._settings.timeout_seconds)
                sent += 1
        except KafkaError as error:
            cause = error
        if dropped := dropped + len(letters) - sent:
            topic = self._settings.dead_letter_topic
            log.warning(
                "%d dead letters were dropped (%s). Check that topic %s exists and can be written.",
                dropped,
                cause,
                topic,
            )

    def _send(self, stream: str, record: Refused) -> Any:
        timeout = milliseconds(self._settings.timeout_seconds)
        self._producer = self._producer or connect(
            KafkaProducer, **self._options, max_block_ms=timeout // 2, linger_ms=20
        )
        notes = {"where": record.where, "reason": record.reason, "detail": record.detail}
        headers = [(name, note.encode(errors="replace")) for name, note in notes.items()]
        return self._producer.send(self._settings.dead_letter_topic, record.raw, stream.encode(), headers)
