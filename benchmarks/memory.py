"""A daemon's memory as its stream fills up, and under the heaviest requests: python -m benchmarks.memory"""

import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import mib
from tests.daemons import Daemon, ndjson
from tests.streams import messages
from tests.support import eventually

LETTERS = str.maketrans("0123456789", "ghijklmnop")
SHORT = ndjson(messages(10_000)).encode()
LOADS = {
    "64 mails of 5 MB": ("/learnspam", b"Subject: a\n\n" + b"hello there you\n" * 312_500, 64),
    "8 requests of 10,000 scans": ("/v1/scan", SHORT, 8),
    "8 requests of 400,000 examples, 27 MB each": ("/v1/examples", SHORT * 40, 8),
    "2 requests to score 990,000 texts, 63 MiB each": ("/v1/score", SHORT * 99, 2),
    "2 requests to score one record of 8 million numbers": (
        "/v1/score",
        b'{"features":[%b1]}' % (b"1," * 8_000_000),
        2,
    ),
}


def strange(count, words, chance):
    """Texts of words that never come again, and so use up the buckets."""
    texts = (" ".join(chance.randbytes(4).hex().translate(LETTERS) for _ in range(words)) for _ in range(count))
    return [{"text": text, "label": chance.random() < 0.5, "id": chance.getrandbits(60)} for text in texts]


def filling(hash_bits):
    chance = random.Random(0)
    stages = {
        "New": [],
        "Every bucket in use": [("/v1/examples", 5_000, 30)] * 20,
        "And scans at their limit": [("/v1/scan", 5_000, 100)] * 22,
    }
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, hash_bits=hash_bits, checkpoint_seconds=1) as daemon:
        for stage, requests in stages.items():
            for route, count, words in requests:
                daemon.post(route, strange(count, words, chance)).raise_for_status()
            eventually(lambda: daemon.metric("riskrace_unsaved_seconds") == 0, seconds=300)
            saved = (daemon.state / "default.ckpt").stat().st_size / 2**20
            resident, peak = (mib(daemon.process.pid, figure) for figure in ("VmRSS", "VmHWM"))
            print(f"| {hash_bits} | {stage} | {resident} | {peak} | {saved:.1f} |")


def longest_wait(daemon, route, done):
    longest = 0.0
    while not done.wait(0.02):
        began = time.perf_counter()
        daemon.post(route, {"text": "hello"}).raise_for_status()
        longest = max(longest, time.perf_counter() - began)
    return longest


def loaded(name, route, body, count):
    done = threading.Event()
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon, ThreadPoolExecutor(count + 2) as pool:
        waits = [pool.submit(longest_wait, daemon, each, done) for each in ("/v1/score", "/v1/scan")]
        try:
            list(pool.map(lambda _: daemon.post(route, body), range(count)))
        finally:
            done.set()
        print(f"| {name} | {mib(daemon.process.pid, 'VmHWM')} |", *(f"{wait.result():.2f} s |" for wait in waits))


if __name__ == "__main__":
    print("| hash_bits | Stream | Resident, MiB | Peak, MiB | Checkpoint, MiB |")
    for hash_bits in (18, 20):
        filling(hash_bits)
    print("| At once | Peak, MiB | Longest wait of a single score | Of a single scan |")
    for name, load in LOADS.items():
        loaded(name, *load)
