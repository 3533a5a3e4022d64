"""Fuzz read_archive: python tests/store/fuzz_archive.py -max_total_time=600 -rss_limit_mb=512 (needs atheris).

Checksums always pass here, so that the fuzzer reaches what a lying file would.
"""

import io
import struct
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["riskrace"]):
    from riskrace.errors import StateError
    from riskrace.store import archive


def read(data):
    manifest, _, arrays = data.partition(b"\n")
    for file in (data, b"RISKRACE" + struct.pack("<Q", len(manifest)) + manifest + bytes(4) + arrays):
        for only in (None, ["b"]):
            with suppress(StateError):
                archive.read_archive(io.BytesIO(file), "model", 1, "fuzzed", only=only)


if __name__ == "__main__":
    archive._check_sum = lambda file, _: file.read(4)
    sample = io.BytesIO()
    archive.write_archive(sample, "model", 1, {"a": np.zeros((0, 2)), "b": [1.5, {"c": np.ones(3, np.int8)}]})
    whole = sample.getvalue()
    end = 16 + struct.unpack_from("<Q", whole, 8)[0]
    with tempfile.TemporaryDirectory() as corpus:
        Path(corpus, "whole").write_bytes(whole)
        Path(corpus, "parts").write_bytes(whole[16:end] + b"\n" + whole[end + 4 :])
        atheris.Setup([*sys.argv, corpus], read)
        atheris.Fuzz()
