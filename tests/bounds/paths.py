"""Seeded paths of losses whose conditional means are known."""

import numpy as np

DRIFTS = ["none", "rare", "jump", "ramp", "waves", "reactive"]


def mistakes(drift, paths, steps, seed=0):
    """(losses, conditional risks), each of shape (paths, steps). Under "reactive" the risk depends on the past."""
    draws, time = np.random.default_rng(seed).random((paths, steps)), np.arange(steps) / steps
    if drift == "reactive":
        # A learner that copies its last result: mistakes come in runs.
        risks = np.full((paths, steps), 0.5)
        for step in range(1, steps):
            risks[:, step] = np.where(draws[:, step - 1] < risks[:, step - 1], 0.8, 0.1)
    else:
        schedule = {
            "none": 0.3,
            "rare": 0.01,
            "jump": np.where(time < 0.4, 0.02, 0.6),
            "ramp": 0.9 - 0.85 * time,
            "waves": 0.3 + 0.29 * np.sin(40 * time),
        }
        risks = np.broadcast_to(schedule[drift], draws.shape)
    return (draws < risks).astype(float), risks


def running_mean(values):
    return values.cumsum(axis=1) / np.arange(1, values.shape[1] + 1)


def read_after_every_example(function, *sums):
    """function(count, *sums) at every step of every path, solved once for each distinct state."""
    counts = np.broadcast_to(np.arange(1, sums[0].shape[1] + 1), sums[0].shape)
    solved = {}
    states = zip(*(values.ravel().tolist() for values in (counts, *sums)), strict=True)
    results = np.array([solved.get(state) or solved.setdefault(state, function(*state)) for state in states])
    return results.reshape(counts.shape + results.shape[1:])


def share_of_paths(events):
    return events.any(axis=1).mean()
