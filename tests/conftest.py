"""Real servers for the tests. Shared ones start once, when first asked for; private ones may be harmed."""

import secrets

import pytest

from alarmbus.redis.client import Store
from alarmbus.settings.redis import RedisSettings
from tests.support.kafka import KafkaServer
from tests.support.programs import lacking
from tests.support.redis import RedisServer
from tests.support.system import System


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    if lacking:
        terminalreporter.section("tests were skipped for want of programs", yellow=True)
        for lack in sorted(lacking):
            terminalreporter.line(lack)
        terminalreporter.line("On Debian, this installs them: sudo sh .ci/install")


@pytest.fixture(scope="session")
def compiled_forecast():
    """Compiled once and cached, so that no service does it while a test waits."""
    from fdep.compile import compile_all

    compile_all()


@pytest.fixture(scope="session")
def kafka(compiled_forecast):
    with KafkaServer() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def private_kafka(compiled_forecast):
    with KafkaServer() as server:
        yield server


@pytest.fixture
def private_redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def store(redis_server):
    """The shared Redis, under a fresh prefix."""
    store = Store(RedisSettings(url=redis_server.url, prefix=f"t{secrets.token_hex(4)}"))
    yield store
    store.close()


@pytest.fixture
def system(kafka, redis_server, tmp_path):
    with System(kafka, redis_server, tmp_path) as system:
        yield system


@pytest.fixture
def system_with_private_redis(kafka, private_redis, tmp_path):
    with System(kafka, private_redis, tmp_path) as system:
        yield system


@pytest.fixture
def system_with_private_kafka(private_kafka, redis_server, tmp_path):
    with System(private_kafka, redis_server, tmp_path) as system:
        yield system
