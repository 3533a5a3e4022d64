"""A topic that receives a note of each rejected record."""

from collections.abc import Sequence

from riskrace.sources.delivery import Refused
from riskrace.sources.kafka.settings import KafkaSettings


class DeadLetterTopic:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings

    def write(self, stream: str, refused: Sequence[Refused]) -> None:
        """Never waits for the broker and never raises."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
