"""How long `/metrics` takes while the daemon ingests a backlog as fast as it can, and what it costs in CPU time.

Run it from the checkout: python -m benchmarks.scrape
"""

import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from riskrace.engine.engine import Engine
from riskrace.engine.spec import Policy
from riskrace.records.reader import Reader
from riskrace.sources.generated import generated_records
from riskrace.web.metrics import exposition
from tests.daemons import Daemon, ndjson
from tests.web.test_metrics import serving

EXAMPLES, REPEATS = 50_000, 40


def main():
    lines = ndjson(islice(generated_records(), EXAMPLES))
    engine = Engine(Policy())
    engine.learn(Reader().lines(lines.encode()).batch)
    exposition(serving(engine))
    report("CPU time", [timed(time.thread_time, exposition, serving(engine)) for _ in range(100)])

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "examples.jsonl"
        file.write_text(lines * REPEATS)
        with Daemon(folder, "--file", file) as daemon:
            before, started, times = daemon.status_at(EXAMPLES)["examples"], time.perf_counter(), []
            while (examples := daemon.status()["examples"]) < 0.9 * EXAMPLES * REPEATS:
                time.sleep(0.05)  # so that the scrape finds a new view, and must solve every interval itself
                times.append(timed(time.perf_counter, daemon.http.get, "/metrics"))
            rate = (examples - before) / (time.perf_counter() - started)
    report(f"On the clock, beside {rate:,.0f} examples a second", times)


def timed(clock, function, argument):
    started = clock()
    function(argument)
    return 1000 * (clock() - started)


def report(what, times):
    median, most, worst = np.percentile(times, [50, 95, 100])
    print(f"{what}: median {median:.1f} ms, 95% under {most:.1f}, worst {worst:.1f}, of {len(times)} scrapes")


if __name__ == "__main__":
    main()
