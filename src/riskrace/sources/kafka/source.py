"""Reads each subscribed topic into the stream of the same name."""

import threading
from collections.abc import Mapping
from typing import Any

from riskrace.sources.delivery import Streams
from riskrace.sources.kafka.settings import KafkaSettings


class KafkaSource:
    """`lag` and `elsewhere` are replaced whole, never changed, so any thread may read them."""

    def __init__(self, settings: KafkaSettings, reader: Any, streams: Streams) -> None:
        self.lag: Mapping[tuple[str, int], int] = {}
        self.elsewhere: frozenset[str] = frozenset()  # subscribed topics that another daemon holds

    def run(self, stop: threading.Event) -> None:
        """Read until `stop` is set. The caller closes the streams that are still open."""
        raise NotImplementedError

    def finish(self) -> None:
        """After the streams' last checkpoints: commit their positions and leave the group."""
        raise NotImplementedError
