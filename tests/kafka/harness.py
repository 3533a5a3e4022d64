"""A Kafka source whose streams only note what they are given."""

import json
import os
import threading
from contextlib import contextmanager

from riskrace.errors import StateError
from riskrace.records.reader import Reader, hash_id
from riskrace.sources.kafka.settings import KafkaSettings
from riskrace.sources.kafka.source import KafkaSource
from tests.support import eventually

LONG = os.environ.get("RISKRACE_TEST_LONG") == "1"


def example(number, label="ham"):
    return json.dumps({"id": str(number), "label": label, "text": f"note {number}"}).encode()


def examples(*span):
    return [example(number) for number in range(*span)]


def ids(*span):
    return [hash_id(str(number)) for number in range(*span)]


class Stream:
    """Every delivery is saved at once, unless `saving` is off."""

    def __init__(self):
        self.ids, self.refused = [], []
        self.position = self.problem = None
        self.saving, self.stopped = True, None

    def deliver(self, delivery):
        if self.stopped:
            raise StateError(self.stopped)
        self.refused += delivery.refused
        if self.saving:
            self.position = json.loads(json.dumps(delivery.position))
        self.ids += delivery.batch.ids.tolist()

    def saved_position(self, source):
        return self.position

    def report(self, source, problem):
        self.problem = problem

    def holds(self, expected):
        eventually(lambda: len(self.ids) >= len(expected), seconds=30)
        return self.ids == expected


class Streams:
    """Outlives a source, as checkpoints do."""

    def __init__(self, limit=100):
        self.all, self.opened, self.limit = {}, set(), limit
        self.openings, self.problem = 0, None

    def __getitem__(self, name):
        return self.all.setdefault(name, Stream())

    def open(self, name):
        if len(self.opened) >= self.limit:
            raise StateError("max_streams is reached")
        self.opened.add(name)
        self.openings += 1
        self[name].stopped, self[name].problem = None, None
        return self[name]

    def close(self, name):
        self.opened.remove(name)

    def report(self, problem):
        self.problem = problem


@contextmanager
def reading(address, streams, *topics, **settings):
    source = KafkaSource(KafkaSettings(servers=(address,), topics=topics, **settings), Reader(), streams)
    stop = threading.Event()
    thread = threading.Thread(target=source.run, args=[stop])
    thread.start()
    try:
        yield source
    finally:
        stop.set()
        thread.join()
        streams.opened.clear()
        source.finish()
