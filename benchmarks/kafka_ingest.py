"""`serve` on a Kafka backlog, against a bare kafka-python poll loop: python -m benchmarks.kafka_ingest"""

import json
import os
import random
import signal
import tempfile
import time
from pathlib import Path

from kafka import KafkaConsumer

from tests.daemons import Daemon
from tests.servers.kafka import shared_broker
from tests.support import eventually

CASES = {  # records, words in each, partitions, the producer's batch in bytes, codec
    "short texts, 1 partition": (400_000, 16, 1, 16_384, None),
    "short texts, 8 partitions, zstd": (400_000, 16, 8, 16_384, "zstd"),
    "short texts, one to a batch": (60_000, 16, 1, 1, None),
    "1.6 kB bodies, 1 partition": (100_000, 260, 1, 16_384, None),
}


def texts(count, words):
    """Zipf's law over 50,000 words, and a fifth of a text leans to one label."""
    chance = random.Random(0)
    for _ in range(count):
        spam = chance.random() < 0.3
        leans = chance.choices("nsh", (8, 1.8, 0.2) if spam else (8, 0.2, 1.8), k=words)
        text = " ".join(f"{lean}{int(50_000 ** chance.random()):04x}" for lean in leans)
        yield json.dumps({"label": "spam" if spam else "ham", "text": text}).encode()


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def bare_loop(broker, topic, count):
    with KafkaConsumer(topic, bootstrap_servers=broker.address, auto_offset_reset="earliest") as consumer:
        started = time.process_time()
        while count:
            count -= sum(map(len, consumer.poll(1000).values()))
        return time.process_time() - started


def measure(broker, folder, count, words, partitions, batch_size, codec):
    topic = broker.topic(partitions=partitions)
    with Daemon(folder, "--kafka", broker.address, "--topic", topic) as daemon:
        eventually(lambda: daemon.http.get("/readyz").is_success)
        daemon.process.send_signal(signal.SIGSTOP)  # so that a backlog builds up, and start-up is not counted
        with broker.producer(batch_size=batch_size, compression_type=codec) as producer:
            for number, value in enumerate(texts(count, words)):
                producer.send(topic, value, partition=number % partitions)
                if number % 5000 == 0:
                    producer.flush()
        started = cpu_seconds(daemon.process)
        daemon.process.send_signal(signal.SIGCONT)
        while daemon.get("/v1/streams")["streams"][0]["lag"] or daemon.status()["examples"] < count:
            time.sleep(0.2)
        served = cpu_seconds(daemon.process) - started
    return count / served, count / bare_loop(broker, topic, count)


if __name__ == "__main__":
    print("| Records | `serve` | Poll loop | Ratio |\n| --- | --- | --- | --- |")
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            served, bare = measure(shared_broker(), folder, *case)
        print(f"| {name} | {served:,.0f} | {bare:,.0f} | {served / bare:.1f} |", flush=True)
