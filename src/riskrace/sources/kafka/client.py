"""What every connection to Kafka shares."""

import logging
import ssl
from typing import Any

from kafka.net import KafkaNetClient

from riskrace.errors import InputError
from riskrace.sources.kafka.settings import KafkaSettings

# The client logs each retry as an error. Trouble is reported here instead, once and with its remedy.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """Arguments for any kafka-python client."""
    tls = _tls_context(settings)
    return {
        "bootstrap_servers": list(settings.servers),
        "client_id": "riskrace",
        "kafka_client": _client_that_creates_no_topic,
        "request_timeout_ms": max(1000, milliseconds(settings.timeout_seconds)),
        "bootstrap_timeout_ms": 2000,
        "reconnect_backoff_max_ms": 1000,
        "receive_message_max_bytes": 256 << 20,
        "security_protocol": ("SASL_" if settings.sasl_mechanism else "") + ("SSL" if tls else "PLAINTEXT"),
        "ssl_context": tls,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password,
    }


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _client_that_creates_no_topic(**options: Any) -> KafkaNetClient:
    """kafka-python 3.0 accepts `allow_auto_create_topics`, but does not pass it to where it matters."""
    client = KafkaNetClient(**options)
    client.cluster.config["allow_auto_create_topics"] = False
    return client


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    files = [file for file in (settings.tls_ca_file, settings.tls_certificate_file, settings.tls_key_file) if file]
    if not (settings.tls or files):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_certificate_file:
            password = settings.tls_key_password or ""  # with none, OpenSSL would ask on the terminal
            context.load_cert_chain(settings.tls_certificate_file, settings.tls_key_file, password)
    except OSError as error:
        raise InputError(
            f"Kafka's TLS files ({', '.join(files)}) cannot be loaded: {error}. "
            "They must be readable PEM files, and an encrypted key needs tls_key_password."
        ) from None
    return context
