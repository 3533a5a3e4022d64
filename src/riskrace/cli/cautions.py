"""What about a replay's input would make its figures mislead."""

from collections.abc import Iterable, Iterator

import numpy as np

from riskrace.records.batch import SPAM
from riskrace.records.decoded import Reason
from riskrace.sources.delivery import REMEDIES, Delivery

_LONG_RUN = 50  # the rarer label's mean run. In shuffled input it is at most 2, and in bursty mail a few


class Cautions:
    def __init__(self) -> None:
        self._examples = self._spam = self._changes = 0
        self._last = np.empty(0, bool)
        self._unknown_labels = False

    def watch(self, deliveries: Iterable[Delivery]) -> Iterator[Delivery]:
        for delivery in deliveries:
            spam = delivery.batch.labels == SPAM
            self._examples += len(spam)
            self._spam += int(np.count_nonzero(spam))
            joined = np.concatenate((self._last, spam))
            self._changes += int(np.count_nonzero(joined[1:] != joined[:-1]))
            self._last = joined[-1:]
            self._unknown_labels |= any(each.reason == Reason.unknown_label for each in delivery.refused)
            yield delivery

    def __iter__(self) -> Iterator[str]:
        rarer = min(self._spam, self._examples - self._spam)
        if self._unknown_labels:
            yield REMEDIES[Reason.unknown_label]
        if self._examples and not rarer:
            yield f"Every example read is {'spam' if self._spam else 'ham'}, and one class alone is easy to predict."
        elif rarer and 2 * rarer >= _LONG_RUN * (self._changes + 1):
            yield (
                "The labels come in long runs, as in input sorted by label. That flatters the learners and spoils "
                "the hypotheses. Put the examples in order of arrival, or shuffle them."
            )
