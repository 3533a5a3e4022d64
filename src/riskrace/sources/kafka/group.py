"""Membership of a consumer group. It decides who reads which topic; checkpoints alone decide from where."""

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError
from kafka.structs import MemberState

from riskrace.sources.kafka.assignor import WholeTopicAssignor
from riskrace.sources.kafka.client import client_options, connect, milliseconds
from riskrace.sources.kafka.settings import KafkaSettings

_POLL_MS = 500
_COMMIT_MS = 2000


class Group(threading.Thread):
    """Polls without a pause, as a join needs. Other threads set `wanted` and `offsets`, and read the rest."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(name="kafka-group", daemon=True)
        self._settings = settings
        self._assignor = WholeTopicAssignor()
        self._leaving = threading.Event()
        self._committed: Mapping[tuple[str, int], int] = {}
        self._member_at = time.monotonic()
        self._error: Exception | None = None
        self.wanted: frozenset[str] = frozenset()
        self.offsets: Mapping[tuple[str, int], int] = {}  # in durable checkpoints

    @property
    def topics(self) -> frozenset[str]:
        """Those last given to this daemon. It keeps them through an outage: their store fences it off if need be."""
        return self._assignor.claim.topics

    @property
    def joined(self) -> bool:
        return self._assignor.claim.generation >= 0

    @property
    def current(self) -> bool:
        """Whether `topics` is fresh enough to claim streams on."""
        return time.monotonic() < self._member_at + 3 * _POLL_MS / 1000

    @property
    def problem(self) -> str | None:
        patience = self._settings.session_seconds + self._settings.timeout_seconds  # a join waits for dead members
        if not self.wanted or (not self._error and time.monotonic() < self._member_at + patience):
            return None
        return (
            f"Kafka group {self._settings.group} cannot be joined ({self._error or 'no answer'}). Check that only "
            "riskrace uses the group, that it may read it, and that the brokers allow its session_seconds."
        )

    def leave(self) -> None:
        self._leaving.set()
        self.join(self._settings.timeout_seconds)

    def run(self) -> None:
        while not self._leaving.is_set():
            try:
                with self._consumer() as consumer:
                    self._take_part(consumer)
            except Exception as error:  # the client is in no known state after any of them
                self._error = error
                self._leaving.wait(1)

    def _consumer(self) -> KafkaConsumer:
        session = milliseconds(self._settings.session_seconds)
        return connect(
            KafkaConsumer,
            **client_options(self._settings),
            group_id=self._settings.group,
            partition_assignment_strategy=[self._assignor],
            enable_auto_commit=False,
            session_timeout_ms=session,
            heartbeat_interval_ms=min(1000, session // 3),
            max_poll_interval_ms=session + 2 * _COMMIT_MS,  # also how long a rebalance waits for a member
            retry_backoff_ms=250,
            metrics_enabled=False,
        )

    def _take_part(self, consumer: KafkaConsumer) -> None:
        subscribed: frozenset[str] = frozenset()
        while not self._leaving.is_set():
            if (wanted := self.wanted) != subscribed:
                if wanted:
                    consumer.subscribe(sorted(wanted), listener=_FetchNothing(consumer))
                else:
                    consumer.unsubscribe()
                subscribed = wanted
            consumer.poll(_POLL_MS)
            if not subscribed or consumer.group_metadata().state is MemberState.STABLE:
                self._member_at, self._error = time.monotonic(), None
                self._commit(consumer)
        self._commit(consumer)

    def _commit(self, consumer: KafkaConsumer) -> None:
        """Only for those who watch the group's lag, so a failure can wait for the next try."""
        offsets = self.offsets
        if offsets != self._committed:
            with suppress(KafkaError):
                places = {TopicPartition(*key): OffsetAndMetadata(offset, "", -1) for key, offset in offsets.items()}
                consumer.commit(places, timeout_ms=_COMMIT_MS)
                self._committed = offsets


class _FetchNothing(ConsumerRebalanceListener):  # type: ignore[misc]
    """The group's consumer holds partitions so that Kafka's tools show their owner. Each topic's feed reads them."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer = consumer

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        for partition in assigned:
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        """Streams stay open through a rebalance, as most stay where they are."""
