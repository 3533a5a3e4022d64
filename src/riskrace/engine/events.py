"""Whatever changes a stream and cannot be read again from a source. Each is written to the inbox first."""

from typing import NamedTuple

from riskrace.learners.hypothesis import Hypothesis
from riskrace.records.batch import Batch
from riskrace.records.decoded import Reason, Reference


class Labelled(NamedTuple):
    batch: Batch
    rejected: dict[Reason, int]  # the records that came with it and could not be read


class Scanned(NamedTuple):
    batch: Batch  # every row has an id
    references: list[Reference]
    time: float
    audit_rate: float


class Entered(NamedTuple):
    hypothesis: Hypothesis


class TimePassed(NamedTuple):
    time: float


Event = Labelled | Scanned | Entered | TimePassed
