"""Model files: one hypothesis, with everything that scoring needs."""

import io
from pathlib import Path
from typing import BinaryIO

from riskrace.errors import restoring
from riskrace.learners.hypothesis import Hypothesis
from riskrace.store.archive import read_archive, write_archive
from riskrace.store.disk import explained, write_atomically

MODEL_VERSION = 1


def load_model(path: Path | str) -> Hypothesis:
    """Open a model file. `load_model(path).score({"text": ...})` is above 0 for spam."""
    with explained(f"read {path}"), Path(path).open("rb") as file:
        return read_model(file, str(path))


def save_model(hypothesis: Hypothesis, path: Path | str) -> None:
    with write_atomically(path) as file:
        file.write(model_bytes(hypothesis))


def read_model(file: BinaryIO, name: str) -> Hypothesis:
    with restoring(name):
        return Hypothesis.restore(read_archive(file, "model", MODEL_VERSION, name))


def model_bytes(hypothesis: Hypothesis) -> bytes:
    file = io.BytesIO()
    write_archive(file, "model", MODEL_VERSION, hypothesis.state())
    return file.getvalue()
