"""The harnesses on seeded input, and what longer runs of them have found."""

import random

import pytest

from tests.fuzz import loaders, readers


def test_the_readers_survive_seeded_mutations():
    chance = random.Random(0)
    for seed in readers.seeds():
        readers.run(seed)
        for _ in range(20):
            place = chance.randrange(1, len(seed))
            readers.run(seed[:place] + chance.randbytes(chance.randrange(3)) + seed[place + chance.randrange(3) :])


@pytest.mark.parametrize("target", range(5), ids=["checkpoint", "event", "model", "append", "database"])
def test_a_file_with_seeded_edits_is_refused_or_safe_to_use(target):
    chance = random.Random(target)
    for _ in range(30):
        loaders.run(bytes([target]) + chance.randbytes(7))
