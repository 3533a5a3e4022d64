"""How long `/metrics` takes while the daemon ingests a backlog as fast as it can."""

import time
from itertools import islice

import numpy as np

from benchmarks.measuring import limit_row
from riskrace.sources.generated import generated_records
from tests.daemons import Daemon, ndjson

EXAMPLES, REPEATS = 50_000, 40


def rows(folder, _):
    lines = ndjson(islice(generated_records(), EXAMPLES))
    file = folder / "examples.jsonl"
    file.write_text(lines * REPEATS)
    with Daemon(folder, "--file", file) as daemon:
        before, started, times = daemon.status_at(EXAMPLES)["examples"], time.perf_counter(), []
        while (examples := daemon.status()["examples"]) < 0.9 * EXAMPLES * REPEATS:
            time.sleep(0.05)  # so that the scrape finds a new view, and must solve every interval itself
            times.append(1000 * daemon.http.get("/metrics").elapsed.total_seconds())
        rate = (examples - before) / (time.perf_counter() - started)
    figures = f"median {np.median(times):.0f} ms of {len(times)}, beside {rate:,.0f} examples a second"
    yield limit_row("`GET /metrics`, the slowest", figures, max(times), 50, " ms")
