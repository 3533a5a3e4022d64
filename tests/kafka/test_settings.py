import pytest

from riskrace.errors import InputError
from riskrace.sources.kafka.settings import KafkaSettings

SOUND = {"servers": ("127.0.0.1:9092",), "topics": ("mail",)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"topics": ("../mail",)}, "no Kafka topic name"),
        ({"topics": ("",)}, "no Kafka topic name"),
        ({"topics": ()}, "no topic"),
        ({"servers": ()}, "no server"),
        ({"servers": ("127.0.0.1:kafka",)}, "HOST:PORT"),
        ({"servers": ("127.0.0.1:99999",)}, "HOST:PORT"),
        ({"topic_pattern": "mail("}, "no regular expression"),
        ({"dead_letter_topic": "mail"}, "circle"),
        ({"sasl_username": "me"}, "SASL needs"),
        ({"tls_key_file": "key.pem"}, "tls_certificate_file"),
    ],
)
def test_unusable_settings_name_the_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        KafkaSettings(**SOUND | change)


def test_passwords_are_not_shown():
    settings = KafkaSettings(**SOUND, sasl_mechanism="PLAIN", sasl_username="me", sasl_password="secret")
    assert "secret" not in repr(settings)


def test_a_pattern_matches_whole_names_but_never_kafkas_own():
    settings = KafkaSettings(**SOUND, topic_pattern=".*s")
    assert list(filter(settings.wants, ["mail", "sms", "sms2", "__consumer_offsets"])) == ["mail", "sms"]
