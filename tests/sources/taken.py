"""Numbered records, and a stand-in for a stream that notes which of them it is given."""

import json


def lines(numbers):
    return b"".join(b'{"label": "ham", "features": {"n": %d}}\n' % n for n in numbers)


def rows(numbers):
    return b"label,n\n" + b"".join(b"ham,%d\n" % n for n in numbers)


class Taken:
    def __init__(self):
        self.numbers, self.refused, self.positions, self.problem = [], [], {}, None
        self.history = [(0, {})]
        self.durable = {}

    def deliver(self, delivery):
        self.positions[delivery.source] = json.loads(json.dumps(delivery.position))
        self.refused += delivery.refused
        self.numbers += delivery.batch.features.numbers.tolist()
        self.history.append((len(self.numbers), dict(self.positions)))

    def saved_position(self, source):
        return self.durable.get(source)

    def report(self, source, problem):
        self.problem = problem

    def restart(self, checkpoint=-1):
        """Go back to a checkpoint taken after that many deliveries."""
        count, self.durable = self.history[checkpoint]
        self.numbers, self.positions = self.numbers[:count], dict(self.durable)
        self.history = [(count, self.durable)]
