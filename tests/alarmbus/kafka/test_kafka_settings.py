import pytest

from alarmbus.errors import FdepError
from alarmbus.settings import load_settings
from alarmbus.settings.kafka import KafkaSettings


def test_variables_hold_plain_lists(monkeypatch):
    monkeypatch.setenv("FDEP_KAFKA__BOOTSTRAP_SERVERS", "one:9092, [::1]:9093")
    monkeypatch.setenv("FDEP_KAFKA__TOPIC", "007")
    kafka = load_settings().kafka
    assert (kafka.bootstrap_servers, kafka.topic) == (("one:9092", "[::1]:9093"), ("007",))


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"bootstrap_servers": "user:hunter2@host:9092"}, "HOST:PORT"),
        ({"topic": "a b"}, "kafka.topic"),
        ({"topic": "fdep.warnings"}, "should all differ"),
        ({"username": "fdep", "password": "hunter2"}, "security_protocol"),
        ({"security_protocol": "SASL_SSL", "password": "hunter2"}, "username"),
        ({"ca_file": __file__}, "security_protocol"),
    ],
)
def test_a_bad_value_is_named_and_no_secret_is_repeated(given, named):
    with pytest.raises(FdepError, match=named) as refusal:
        load_settings(kafka=given)
    assert "hunter2" not in str(refusal.value)


def test_installations_that_differ_in_prefix_or_topics_have_different_groups():
    groups = {
        KafkaSettings(topic=topic).group_id(service, prefix)
        for topic in ("a", "b", "a,b")
        for service in ("miner", "monitor")
        for prefix in ("fdep", "trial")
    }
    assert len(groups) == 12
