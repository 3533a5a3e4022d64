"""Send the demo's generated examples to Kafka, for ever: producer.py HOST:PORT TOPIC [EXAMPLES_A_SECOND]"""

import json
import secrets
import sys
import time
from itertools import islice

from kafka import KafkaProducer

from riskrace.sources.generated import generated_records


def produce(server: str, topic: str, rate: str = "100") -> None:
    producer = KafkaProducer(bootstrap_servers=server, linger_ms=100)
    records = generated_records(secrets.randbits(32))  # a restart must not send the same examples again
    while True:
        for sent in [producer.send(topic, json.dumps(record).encode()) for record in islice(records, int(rate))]:
            sent.get()
        time.sleep(1)


if __name__ == "__main__":
    produce(*sys.argv[1:])
