"""The three questions that reading asks of a cluster: which topics, how far they reach, and their bytes.

They go through kafka-python's protocol layer, below `KafkaConsumer`. That fetches by topic name, so it reads
on into a re-created topic, and it spends longer on a short record than all the learners together.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from kafka import errors
from kafka.net import KafkaConnectionManager, NetworkSelector
from kafka.protocol.consumer import FetchRequest, IsolationLevel, ListOffsetsRequest
from kafka.protocol.metadata import MetadataRequest

from riskrace.sources.kafka.client import client_options
from riskrace.sources.kafka.settings import KafkaSettings

FIRST, END = -2, -1  # Kafka's codes for a partition's oldest offset, and the one after its last committed record
_FETCH_BYTES = 16 << 20  # for a topic, shared among its partitions


class Topic(NamedTuple):
    name: str
    id: UUID | None  # changes when the topic is re-created
    leaders: list[int]  # each partition's broker; -1 for none
    epochs: list[int]  # of their leadership, so that a deposed leader refuses to answer

    @property
    def share(self) -> int:
        """How many bytes of one partition to fetch, and to hold unpacked."""
        return min(1 << 20, max(32 << 10, _FETCH_BYTES // len(self.leaders)))


class Brokers:
    """Blocking requests, for one thread. Each raises KafkaError; `disconnect` then starts afresh."""

    def __init__(self, settings: KafkaSettings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._options = client_options(settings)
        self._known: list[str] = []  # the brokers last heard of, which may outlive the configured ones
        self._connect()

    def _connect(self) -> None:
        options = self._options | {"bootstrap_servers": list({*self._settings.servers, *self._known})}
        self._loop = NetworkSelector(**options)
        self._manager = KafkaConnectionManager(self._loop, **options)

    def close(self) -> None:
        self._manager.close()
        self._loop.close()

    def disconnect(self) -> None:
        self.close()
        self._connect()

    def topics(self, names: Sequence[str] | None) -> dict[str, Topic]:
        """Those of `names` that exist, or with None every topic."""
        asked = None if names is None else [MetadataRequest.MetadataRequestTopic(name=name) for name in names]
        cluster = self._manager.cluster
        nodes = (
            [self._manager.least_loaded_node()]
            if cluster.brokers()
            else [b.node_id for b in cluster.bootstrap_brokers()]
        )
        sent = [self._send(node, MetadataRequest(topics=asked, allow_auto_topic_creation=False)) for node in nodes]
        self._wait(lambda: any(f.succeeded() for f in sent) or all(f.is_done for f in sent))
        response = self._answer(max(sent, key=lambda future: future.succeeded()))
        if not response.brokers:
            raise errors.MetadataEmptyBrokerList
        cluster.update_metadata(response)
        self._known = [f"[{b.host}]:{b.port}" if ":" in b.host else f"{b.host}:{b.port}" for b in response.brokers]
        found = {}
        for topic in response.topics:
            if topic.error_code != errors.UnknownTopicOrPartitionError.errno:
                check(topic.error_code)
                parts = sorted(topic.partitions, key=lambda part: part.partition_index)
                leaders, epochs = [part.leader_id for part in parts], [part.leader_epoch for part in parts]
                found[topic.name] = Topic(topic.name, topic.topic_id, leaders, epochs)
        return found

    def offsets(self, topic: Topic, which: int) -> list[int]:
        """Each partition's FIRST or END offset."""
        ask = ListOffsetsRequest.ListOffsetsTopic

        def request(partitions: list[int]) -> Any:
            asked = [ask.ListOffsetsPartition(partition_index=index, timestamp=which) for index in partitions]
            topics = [ask(name=topic.name, partitions=asked)]
            return ListOffsetsRequest(replica_id=-1, isolation_level=IsolationLevel.READ_COMMITTED, topics=topics)

        offsets = [0] * len(topic.leaders)
        for response in self._ask_leaders(topic, range(len(offsets)), request):
            for part in response.topics[0].partitions:
                check(part.error_code)
                offsets[part.partition_index] = part.offset
        return offsets

    def fetch(self, topic: Topic, starts: Mapping[int, tuple[int, int]]) -> list[Any]:
        """Each partition's answer, unchecked, for its offset and the leader epoch of the record before that."""
        ask = FetchRequest.FetchTopic

        def request(partitions: list[int]) -> Any:
            asked = [
                ask.FetchPartition(
                    partition=index,
                    current_leader_epoch=topic.epochs[index],
                    fetch_offset=starts[index][0],
                    last_fetched_epoch=starts[index][1],
                    partition_max_bytes=topic.share,
                )
                for index in partitions
            ]
            return FetchRequest(
                max_wait_ms=0,
                min_bytes=0,
                max_bytes=_FETCH_BYTES,
                isolation_level=IsolationLevel.READ_COMMITTED,
                topics=[ask(topic=topic.name, topic_id=topic.id, partitions=asked)],
            )

        answers = []
        for response in self._ask_leaders(topic, starts, request):
            check(response.error_code or 0)
            answers += [part for answered in response.responses for part in answered.partitions]
        return answers

    def _ask_leaders(self, topic: Topic, partitions: Iterable[int], request: Callable[[list[int]], Any]) -> list[Any]:
        led = defaultdict(list)
        for index in partitions:
            led[topic.leaders[index]].append(index)
        if -1 in led:
            raise errors.LeaderNotAvailableError(f"no broker leads partition {led[-1][0]}")
        sent = [self._send(node, request(indexes)) for node, indexes in led.items()]
        self._wait(lambda: all(future.is_done for future in sent))
        return [self._answer(future) for future in sent]

    def _send(self, node: int | str, request: Any) -> Any:
        self._loop.poll(timeout_ms=0)  # notices closed connections and ended throttles
        return self._manager.get_connection(node, refresh_metadata_on_err=False).send_request(request)

    def _wait(self, answered: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._settings.timeout_seconds
        while not answered():
            if self._stop.is_set() or time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"no answer in {self._settings.timeout_seconds:g} s")
            self._loop.poll(timeout_ms=100)

    def _answer(self, future: Any) -> Any:
        if isinstance(future.exception, errors.KafkaError):
            raise future.exception
        if future.failed():
            raise errors.KafkaConnectionError(future.exception)
        self._stop.wait((future.value.throttle_time_ms or 0) / 1000)  # a quota asks for this pause
        return future.value


def check(error_code: int) -> None:
    if error_code:
        raise errors.for_code(error_code)()


class Outage:
    """Says when failures have gone on long enough to report: leaders move and connections drop in normal running."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._answered_at = float("-inf")

    def end(self) -> None:
        self._answered_at = time.monotonic()

    def problem(self, error: Exception) -> str | None:
        if time.monotonic() - self._answered_at < self._settings.timeout_seconds:
            return None
        if isinstance(error, errors.AuthorizationError):
            remedy = "Grant this client Read and Describe on its topics and its group."
        elif self._settings.sasl_mechanism:  # a refused login often shows only as a closed connection
            remedy = "Check the brokers, the TLS settings, sasl_mechanism, sasl_username and sasl_password."
        else:
            remedy = "Check the brokers, their advertised listeners, and whether they ask for TLS or SASL."
        return (
            f"Kafka at {','.join(self._settings.servers)} cannot be read ({error}). {remedy} Reading resumes by itself."
        )
