import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riskrace.sources.kafka.merge import Waiting, turns


def merged(logs, buffer):
    """The (partition, time) of each message of a backlog, read through buffers of some size."""
    random, logs, out = np.random.default_rng(0), [list(log) for log in logs], []
    while any(logs):
        buffers = [
            Waiting(np.array(log[:buffer], np.int64), None if len(log) > buffer else len(log), len(log) > buffer)
            for log in logs
        ]
        order = turns(buffers, random).tolist()
        assert order
        out += [(partition, logs[partition].pop(0)) for partition in order]
    return out


def longest_run(out):
    partitions = np.array([partition for partition, _ in out])
    return np.diff(np.flatnonzero(np.diff(partitions, prepend=-1, append=-1))).max()


LOGS = st.lists(st.lists(st.integers(-1, 30), max_size=40), min_size=1, max_size=4)


@given(logs=LOGS, buffer=st.integers(1, 20))
def test_partitions_in_time_order_merge_into_time_order(logs, buffer):
    out = merged([sorted(log) for log in logs], buffer)
    assert [time for _, time in out] == sorted(time for log in logs for time in log)


@given(logs=LOGS, buffer=st.integers(1, 20))
def test_no_timestamps_can_stall_the_merge(logs, buffer):
    assert len(merged(logs, buffer)) == sum(map(len, logs))


def test_equal_timestamps_say_nothing_of_the_next_partition():
    partitions = np.array([partition for partition, _ in merged([np.arange(20_000) // 500] * 2, buffer=2000)])
    assert abs(np.mean(partitions[1:] == partitions[:-1]) - 0.5) < 0.01


def test_stray_timestamps_cause_no_runs():
    logs = [np.arange(start, 20_000, 2) + 10**6 for start in (0, 1)]
    logs[0][[0, 1999, 5000]] = 2**60
    logs[1][[700, 1999, 7000]] = 0
    assert longest_run(merged(logs, buffer=2000)) <= 4


def test_nothing_goes_while_a_partition_with_a_backlog_has_shown_none_of_it():
    waiting = [Waiting(np.arange(5), 5, False), Waiting(np.arange(0), None, True)]
    assert not len(turns(waiting, np.random.default_rng(0)))
