import pytest

from tests.kafka.harness import Streams
from tests.servers.kafka import shared_broker


@pytest.fixture
def broker():
    return shared_broker()


@pytest.fixture
def streams():
    return Streams()
