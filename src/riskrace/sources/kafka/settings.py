"""The `[kafka]` table. Importing this does not import the Kafka client."""

import re
from typing import Annotated, Literal

import msgspec

from riskrace.errors import InputError

Seconds = Annotated[float, msgspec.Meta(gt=0, le=3600)]

_SERVER = re.compile(r"([\w.-]+|\[[\da-fA-F:.]+\])(:(?P<port>\d{1,5}))?", re.ASCII)
_TOPIC = re.compile(r"(?!\.\.?\Z)[A-Za-z0-9._-]{1,249}")


class KafkaSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    servers: tuple[str, ...] = ()  # empty: no Kafka
    topics: tuple[str, ...] = ()
    topic_pattern: str | None = None  # must match a topic's whole name
    group: str | None = None  # daemons that name the same group share the topics
    dead_letter_topic: str | None = None
    accept_gaps: tuple[str, ...] = ()  # each names one loss of records, as the error that reports it does

    tls: bool = False  # implied by any of the files below
    tls_ca_file: str | None = None
    tls_certificate_file: str | None = None
    tls_key_file: str | None = None
    tls_key_password: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    sasl_username: str | None = None
    sasl_password: str | None = None

    timeout_seconds: Seconds = 10.0  # how long a broker may stay silent before it counts as lost
    session_seconds: Seconds = 10.0  # how long a daemon may stay silent before its group shares out its topics
    merge_seconds: Seconds = 0.5  # how long a record waits for older ones to reach the other partitions

    def __post_init__(self) -> None:
        for server in self.servers:
            if not (address := _SERVER.fullmatch(server)) or int(address["port"] or 0) > 65535:
                raise InputError(f"Kafka server {server!r} is not HOST:PORT.")
        for topic in (*self.topics, *filter(None, [self.dead_letter_topic])):
            if not _TOPIC.fullmatch(topic):
                raise InputError(f"{topic!r} is no Kafka topic name: use up to 249 letters, digits, '.', '_' and '-'.")
        try:
            re.compile(self.topic_pattern or "")
        except re.error as error:
            raise InputError(f"topic_pattern {self.topic_pattern!r} is no regular expression: {error}.") from None
        if self.servers and not (self.topics or self.topic_pattern):
            raise InputError("Kafka servers are given but no topic. Add --topic or --topic-pattern.")
        if not self.servers and (self.topics or self.topic_pattern or self.group or self.dead_letter_topic):
            raise InputError("A Kafka topic or group is given but no server. Add --kafka HOST:PORT.")
        if self.dead_letter_topic in self.topics:
            raise InputError("dead_letter_topic is also read as a stream, so its records would circle for ever.")
        if self.tls_key_file and not self.tls_certificate_file:
            raise InputError("tls_key_file is of no use without tls_certificate_file.")
        sasl = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        if any(sasl) and not all(sasl):
            raise InputError("SASL needs all of sasl_mechanism, sasl_username and sasl_password.")

    def __repr__(self) -> str:
        """Without the passwords."""
        return f"KafkaSettings(servers={self.servers}, topics={self.topics}, group={self.group!r}, ...)"

    def wants(self, topic: str) -> bool:
        """Whether `topic` is a stream. A pattern never takes the dead letters or Kafka's own topics."""
        if topic in self.topics:
            return True
        if self.topic_pattern is None or topic == self.dead_letter_topic or topic.startswith("__"):
            return False
        return re.fullmatch(self.topic_pattern, topic) is not None
