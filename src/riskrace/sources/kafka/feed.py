"""The thread that carries one topic into its stream."""

import logging
import threading
from contextlib import closing

from kafka.errors import KafkaError

from riskrace.errors import RiskraceError
from riskrace.records.reader import Reader
from riskrace.sources.delivery import MAX_RAW_BYTES, Delivery, Refused, Sink
from riskrace.sources.kafka.brokers import Brokers, Outage
from riskrace.sources.kafka.settings import KafkaSettings
from riskrace.sources.kafka.topic import Gap, Merged, MissingTopic, TopicCursor, offsets_in
from riskrace.sources.kafka.unpack import TOMBSTONE

log = logging.getLogger(__name__)

SOURCE = "kafka"
_IDLE_SECONDS = 0.1
_RETRY_SECONDS = 0.5


class Feed(threading.Thread):
    """Ends when told to, or when its stream has stopped. Trouble with Kafka is reported and waited out."""

    def __init__(self, topic: str, sink: Sink, reader: Reader, settings: KafkaSettings) -> None:
        super().__init__(name=f"kafka-{topic}", daemon=True)
        self._topic, self._sink, self._reader, self._settings = topic, sink, reader, settings
        self.stopping = threading.Event()
        self.lag: list[int] = []
        self.failure: str | None = None
        self._problem: str | None = None

    def saved_offsets(self) -> list[int]:
        return offsets_in(self._sink.saved_position(SOURCE))

    def run(self) -> None:
        try:
            with closing(Brokers(self._settings, self.stopping)) as brokers:
                self._follow(brokers)
        except RiskraceError as error:
            self.failure = str(error)
        except Exception as error:
            log.exception("Reading topic %s failed.", self._topic)
            self.failure = repr(error)

    def _follow(self, brokers: Brokers) -> None:
        cursor = TopicCursor(self._topic, self._sink.saved_position(SOURCE), self._settings, brokers)
        outage = Outage(self._settings)
        gap: str | None = None  # lasts until a restart: a log that has lost records may grow back over the place
        while not self.stopping.is_set():
            if why := self._sink.stopped:
                raise RiskraceError(why)
            pause = _RETRY_SECONDS
            try:
                if gap:
                    cursor.survey()  # the lag stays true
                else:
                    for merged in cursor.read():
                        self._deliver(merged)
                    pause = 0 if cursor.behind else _IDLE_SECONDS
                outage.end()
                problem = None
            except Gap as error:
                gap = str(error)
            except MissingTopic as error:
                problem = str(error)
            except KafkaError as error:
                problem = outage.problem(error) or self._problem
                brokers.disconnect()
                cursor.forget_leaders()
            self.lag = cursor.lag
            self._report(gap or problem)
            self.stopping.wait(pause)

    def _deliver(self, merged: Merged) -> None:
        values = merged.values.tolist()
        decoded = self._reader.messages(values)
        refused = []
        for place, reason, detail in decoded.rejections:
            where = f"topic {self._topic} partition {merged.partitions[place]} offset {merged.offsets[place]}"
            if values[place] is TOMBSTONE:
                refused.append(Refused(where, reason, "the message is a tombstone: it has no value"))
            else:
                refused.append(Refused(where, reason, detail, values[place][:MAX_RAW_BYTES]))
        self._sink.deliver(Delivery(SOURCE, merged.position, decoded.batch, refused))

    def _report(self, problem: str | None) -> None:
        if problem != self._problem and not self.stopping.is_set():
            self._problem = problem
            self._sink.report(SOURCE, problem)
