import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alarmbus import limits
from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.settings.source import SourceSettings
from alarmsources.fields.memo import Memo
from alarmsources.files import read_log
from alarmsources.messages import Rejected, decoder_for, encode

TIME, TIME_MS = "2026-03-01T08:00:00.120Z", 1_772_352_000_120
RECORD_MS = TIME_MS + 5000


def decode(message, record_ms=RECORD_MS, **source):
    """Decodes twice, since a repeat takes another path."""
    decoder = decoder_for(SourceSettings(**source))
    value = message if isinstance(message, bytes) else json.dumps(message).encode()
    first, second = (decoder.decode(None, value, record_ms) for _ in range(2))
    assert first == second
    return first


@pytest.mark.parametrize(
    "alarm",
    [
        Alarm(TIME_MS, "007"),
        Alarm(TIME_MS, "A", "north", active=False),
        Alarm(0, "Défaut", info=AlarmInfo("Hot", "high", "cooling", "P1", "Call the shift lead")),
    ],
)
def test_what_is_encoded_is_decoded(alarm):
    assert decode(encode(alarm)) == alarm


def test_a_repeat_has_its_own_time_and_shares_its_description():
    decoder, info = decoder_for(SourceSettings()), AlarmInfo("Hot")
    first, second = (decoder.decode(None, encode(Alarm(time, "A", info=info)), 0) for time in (1, 2))
    assert (first.time_ms, second.time_ms) == (1, 2)
    assert first.info is second.info
    with pytest.raises(Rejected, match="1970"):
        decoder.decode(None, encode(Alarm(-1, "A", info=info)), 0)


@pytest.mark.parametrize(
    "source",
    [
        {},
        {"site": "none"},
        {"site": "@file"},
        {"site": "component"},
        {"alarm": "site"},
        {"alarm": ["alarm", "component"], "ambiguous_ids": "A.B.C"},
        {"active": "any", "aliases": {"A": "B"}, "site_aliases": {"N": "S"}},
    ],
)
def test_no_message_reads_otherwise_for_those_that_came_before(source):
    def outcome(decoder, value):
        try:
            return decoder.decode(None, value, 0)
        except Rejected as rejection:
            return str(rejection)

    choices = {
        "alarm": ["A", "A.B", 1, True, ["A"]],
        "site": ["N", "S", "", None, [], "x" * 1025],
        "state": ["active", "clear", "ack", "", None],
        "component": ["B.C", "C"],
    }
    chance, source = random.Random(1), SourceSettings(**source)
    seasoned = decoder_for(source)
    for _ in range(400):
        fields = {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.8}
        value = json.dumps({"time": TIME, **fields}).encode()
        assert outcome(seasoned, value) == outcome(decoder_for(source), value)


def test_an_id_is_quoted_from_when_it_is_known_to_be_ambiguous():
    decoder = decoder_for(SourceSettings(alarm=["a", "b"]))
    values = [json.dumps({"time": TIME, "a": a, "b": b}).encode() for a, b in (("x.y", "z"), ("x", "y.z"))]
    names = [decoder.decode(None, value, 0).name for value in values * 2]
    assert names == ["x.y.z", 'x."y.z"', '"x.y".z', 'x."y.z"']


def test_texts_that_never_repeat_do_not_pile_up():
    memo = Memo()
    for reading in range(100):
        memo.keep(reading, "answer", 2**20)
    assert 99 in memo.answers and len(memo.answers) < 40


def test_the_plants_own_fields_are_overlooked_only_if_they_mean_nothing():
    source = SourceSettings()
    decoder = decoder_for(source)
    extras = [{}, {"id": 1, "x": [2]}, {"status": "cleared"}, {"meta": {"site": "N"}}, {"Text": "Hot"}]
    for extra in [*extras, {"heartbeat": True}, {"extra0": 1}] * 5:
        value = json.dumps({"time": TIME, "alarm": "A", **extra}).encode()
        assert decoder.decode(None, value, 0) == decoder_for(source).decode(None, value, 0)


@pytest.mark.parametrize(
    ("time", "source"),
    [
        (TIME_MS, {}),
        (TIME_MS / 1000, {}),
        (TIME_MS * 1_000_000, {}),
        ("2026-03-01T09:00:00.120999+01:00", {}),
        ("2026-03-01 08:00:00.120", {}),
        ("2026-03-01 09:00:00.120", {"timezone": "Europe/Paris"}),
        ("01.03.2026 08:00:00,12", {"date_order": "dmy"}),
        (46082.33333472222, {"time_unit": "days"}),
    ],
)
def test_forms_of_time(time, source):
    assert decode({"time": time, "alarm": "A"}, **source).time_ms == TIME_MS


def test_the_records_timestamp_stands_in_only_for_a_missing_time():
    assert decode({"alarm": "A"}).time_ms == RECORD_MS
    assert decode({"alarm": "A", "time": None}).time_ms == RECORD_MS
    assert decode({"alarm": "A", "@timestamp": TIME}).time_ms == TIME_MS
    with pytest.raises(Rejected, match="'time' is missing"):
        decode({"alarm": "A"}, record_ms=-1)


@pytest.mark.parametrize("time_ms", [1_792_888_200_000, 1_792_891_800_000])
def test_the_records_timestamp_settles_autumns_repeated_hour(time_ms):
    message = {"time": "2026-10-25 02:30:00", "alarm": "A"}
    assert decode(message, record_ms=time_ms + 900, timezone="Europe/Paris").time_ms == time_ms


def test_a_mapping_reads_a_message_as_it_reads_a_file(tmp_path):
    message = {"meta": {"At": TIME, "plant": 4}, "tag": "P1", "limit": {"kind": 1.5}, "on": True, "level": 1}
    source = {"time": "meta.at", "alarm": ["tag", "limit.kind"], "site": "meta.plant", "state": "on"}
    source |= {"priority": "level", "priorities": {"1": "critical"}}
    (tmp_path / "log").write_text(json.dumps(message))
    expected = Alarm(TIME_MS, "P1.1.5", "4", info=AlarmInfo(priority="critical"))
    assert [decode(message, **source)] == list(read_log([tmp_path / "log"], SourceSettings(**source)).log)
    assert decode(message, **source) == expected


def test_sound_messages_that_hold_no_alarm():
    assert decoder_for(SourceSettings()).decode(b"A", None, 0) is None
    assert decode({"heartbeat": True, "time": TIME}) is None
    assert decode({"time": TIME, "alarm": "A", "state": "Acknowledged"}) is None


def test_a_clear_under_another_usual_name_is_no_activation():
    for field in ({"status": "cleared"}, {"active": False}, {"event": "RTN"}, {"State": "clear"}):
        assert not decode({"time": TIME, "alarm": "A", **field}).active
    assert decode({"time": TIME, "alarm": "A", "status": "good", "type": 0}).active


@pytest.mark.parametrize("priority", ["P-whatever", 3, None])
def test_an_unknown_priority_does_not_lose_the_alarm(priority):
    assert decode({"time": TIME, "alarm": "A", "priority": priority}) == Alarm(TIME_MS, "A")


@pytest.mark.parametrize(
    ("message", "source", "reason", "detail"),
    [
        ({"time": TIME, "tag": "A"}, {}, "missing_field", "'alarm' is missing"),
        ({"time": TIME, "alarm": " "}, {}, "missing_field", "'alarm' is empty"),
        ({"a": "A", "b": 3}, {"alarm": ["a", "b.c"]}, "missing_field", "'b.c' is missing"),
        ({"alarm": "A"}, {"state": "kind"}, "missing_field", "'kind' is missing"),
        ({"alarm": "A"}, {"active": "1"}, "missing_field", "'state' is missing"),
        ({"alarm": ["A"]}, {}, "bad_field", "'alarm'"),
        ({"alarm": "A", "state": "4"}, {}, "unknown_state", "source.active"),
        ({"alarm": "A", "time": "25/03/2026 08:00"}, {}, "bad_time", "source.date_order"),
        ({"alarm": "A", "time": "2026-03-01"}, {}, "bad_time", "time of day"),
        ({"alarm": "A", "time": 12}, {}, "bad_time", "source.time_unit"),
        ({"alarm": "A", "time": 10**400}, {}, "bad_time", "cannot read"),
        ({"alarm": "A", "time": "0001-01-01T00:00:00+14:00"}, {}, "bad_time", "1970"),
        ({"alarm": "A", "time": "9999-12-31 23:59:59"}, {"timezone": "America/Chicago"}, "bad_time", "2099"),
        ({"alarm": "A", "ts": TIME, "sent_at": 1}, {}, "bad_time", "source.time"),
        ({"alarm": "x" * 1025}, {}, "too_large", "1024"),
        ({"alarm": "A", "text": "x" * (limits.FIELD_CHARACTERS + 1)}, {}, "too_large", "'text'"),
        (b" " * (limits.MESSAGE_BYTES + 1), {}, "too_large", "262144"),
        (b'{"alarm":"A","x":' + b"[" * 100_000, {}, "not_json", "JSON"),
        (b'{"alarm":"\\ud800"}', {}, "not_json", "JSON"),
        (b'{"alarm":"\xff"}', {}, "not_json", "JSON"),
        (b"", {}, "not_json", "JSON"),
        (b"[]", {}, "bad_field", "object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_rejections_name_their_cause(message, source, reason, detail):
    with pytest.raises(Rejected, match=detail) as caught:
        decode(message, **source)
    assert caught.value.reason == reason


@pytest.mark.parametrize("field", ["alarm", "site"])
def test_past_the_limit_new_names_are_rejected_and_known_ones_go_on(field):
    decoder = decoder_for(SourceSettings(**{f"max_{field}s": 2}))

    def send(label):
        return decoder.decode(None, json.dumps({"time": TIME, "alarm": "A", field: label}).encode(), 0)

    known = [send("1"), send("2")]
    with pytest.raises(Rejected, match=f"source.max_{field}s"):
        send("3")
    assert [send("1"), send("2")] == known


def test_ignitions_rows():
    row = {"SOURCE": "tag:P1", "DISPLAYPATH": "Pump 1", "PRIORITY": 4, "EVENTTIME": "2026-03-01 09:00:00.120"}

    def journal(kind, flags=0):
        return decode(
            {**row, "EVENTTYPE": kind, "EVENTFLAGS": flags}, format="ignition", timezone="Europe/Paris"
        )

    assert journal(0) == Alarm(TIME_MS, "tag:P1", info=AlarmInfo("Pump 1", "critical"))
    assert not journal(1, flags=16).active
    assert journal(2) is None
    assert journal(0, flags=1) is None


KEYS = ["time", "alarm", "site", "state", "priority", "ts", "source", "eventtype", "eventflags"]
KEYS += ["severity", "seconds", "nano", "delay"]
ODD = [
    TIME,
    "0001-01-01T00:00:00Z",
    "9999-12-31T23:59:60Z",
    "1 ² 2026 1:00",
    "MAJOR",
    "OK",
    "\0",
    "\ud800",
    "٣",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(ODD),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=4,
)
SOUND = {"time": TIME, "alarm": "A", "source": "A", "eventtype": 0, "severity": "MAJOR"}
BODIES = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2).map(
    lambda odd: json.dumps(SOUND | odd).encode()
)


@pytest.mark.parametrize(
    "source",
    [{}, {"time_unit": "days", "timezone": "Asia/Tokyo"}, {"format": "ignition"}, {"format": "phoebus"}],
)
@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    key=st.none() | st.binary() | st.sampled_from([b"state:/a/b", b"config:/a/b"]),
    value=st.binary() | BODIES,
    record_ms=st.integers(-1, 2**63 - 1),
)
def test_any_bytes_give_an_alarm_nothing_or_a_rejection(source, key, value, record_ms):
    try:
        alarm = decoder_for(SourceSettings(**source)).decode(key, value, record_ms)
    except Rejected as rejection:
        assert str(rejection).encode()
    else:
        assert alarm is None or decode(encode(alarm)) == alarm


def test_a_time_without_a_zone_is_not_taken_for_utc_when_the_record_shows_otherwise(caplog):
    message = {"time": "2026-03-01 02:00:00.120", "alarm": "A"}
    with pytest.raises(Rejected, match=r"6 h from the record's timestamp; set source\.timezone"):
        decode(message)
    assert decode(message, timezone="America/Chicago").time_ms == TIME_MS
    assert not caplog.records
    assert decode(message, record_ms=TIME_MS + 10**9).time_ms == TIME_MS - 6 * 3_600_000
    assert ["read as UTC" in record.message for record in caplog.records] == [True]


def test_states_that_disagree_are_rejected():
    with pytest.raises(Rejected, match="'status' or 'alarm_state'"):
        decode({"alarm": "A", "status": "open", "alarm_state": "cleared"})
