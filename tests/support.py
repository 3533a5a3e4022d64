"""What tests share: corpora, servers that may be missing, and waiting."""

import itertools
import os
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest

# Below the ports that the system lends to clients, and apart from those of the other test processes.
_PORTS = itertools.count(10_000 + os.getpid() % 22 * 1_000)


def corpus(name):
    folder = os.environ.get("RISKRACE_CORPORA")
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"needs {name} in the folder that RISKRACE_CORPORA names")
    return Path(folder) / name


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def free_port():
    """A port that stays free while a server starts or restarts."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def problem_with(reporter, words):
    """`reporter.problem`, once it has these words. A passing problem, such as a dropped connection, may come first."""
    return eventually(lambda: words in (problem := reporter.problem or "") and problem)


def unprivileged():
    """A prefix that runs a command as a user whom read-only files stop. It can read a Python in root's home."""
    if os.getuid():
        return []
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return [program("setpriv"), "--reuid=10001", "--regid=10001", "--clear-groups", *reading]
