"""Fills a disk under a store, frees it, and checks what is kept. Run as a script, in a process of its own."""

import resource
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from riskrace.errors import StateError
from riskrace.store.locations import open_store


@contextmanager
def filled(folder):
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        for _ in range(4096):
            ballast.write(bytes(4096))
    yield
    (folder / "ballast").unlink()


@contextmanager
def limited(_):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def survive(folder, full, shared):
    location, big = str(folder / f"shared-{shared}"), {"weights": np.ones(100_000)}
    with closing(open_store(location, "mail", shared=shared)) as store:
        store.save({"good": True})
        store.append([b"before"])
        with full(folder):
            with pytest.raises(StateError, match="Free some space"):
                store.save(big)
            with pytest.raises(StateError, match="Free some space"):
                store.append([b"refused", bytes(100_000)])
            assert (store.load(), store.inbox_bytes) == ({"good": True}, 6)
        assert not [path for path in folder.rglob("*") if "partial" in str(path.relative_to(folder)) and path.is_file()]
        store.append([b"after"])
        store.save(big)
    with closing(open_store(location, "mail", shared=shared)) as store:
        assert [events for _, events in store.events_after(None)] == [[b"before"], [b"after"]]
        assert store.load()["weights"].sum() == 100_000


if __name__ == "__main__":
    for shared in (False, True):
        survive(Path(sys.argv[1]), {"filled": filled, "limited": limited}[sys.argv[2]], shared)
