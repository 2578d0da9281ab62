import time
from datetime import UTC, datetime

import pytest

from alarmbus.errors import FdepError
from alarmbus.times import iso, to_ms

MOMENT = "2026-03-14T20:05:09.000Z"


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-14T20:05:09Z",
        "2026-03-14 20:05:09",
        "2026-03-14T21:05:09+01:00",
        "2026-03-15 01:35:09.000000 +0530",
        "2026-03-14 15:05:09-05",
        "2026-03-14T21:05:09+01:00[Europe/Paris]",
        "2026/3/14 20:05:09 UTC",
        "14/03/2026 20:05:09",
        "14.03.2026, 21:05:09 CET",
        "14.03.2026 20.05.09",
        "2026-03-14-20.05.09.000",
        "2026-03-14T21.05.09+01:00",
        "3/14/26 8:05:09 PM",
        "3/14/2026 20:05:09 pm",
        "14-Mar-2026 20:05:09:000",
        "14-MAR-26 08.05.09.000000 PM",
        "March 14th, 2026 at 8:05:09 p.m.",
        "Sat Mar 14 16:05:09 EDT 2026",
        "Sat, 14 Mar 2026 20:05:09 GMT",
        "20:05:09 14.03.2026",
        "2026年3月14日 20:05:09",
        "20260314T200509Z",
        "20260314200509",
        "1773518709",
        "1773518709.0",
        "1773518709000",
        "1773518709000000",
        "1773518709000999999",
        "46095.8369097222",
        "46095,8369097222",
    ],
)
def test_written_forms(read, stamp):
    assert read.times(stamp) == [MOMENT]


def test_fractions_are_cut_to_milliseconds(read):
    stamps = [
        "2026-03-14T20:05:09.1Z",
        "2026-03-14 20:05:09.1239",
        "14.03.2026 20:05:09,12",
        "1773518709.123",
    ]
    assert [each[-4:-1] for each in read.times(*stamps)] == ["100", "123", "120", "123"]


@pytest.mark.parametrize("layout", ["%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%H:%M:%S %d/%m/%Y"])
def test_every_hour_of_the_day(read, layout):
    moments = [datetime(2026, 3, 14, hour, 10, 5, tzinfo=UTC) for hour in range(24)]
    assert read.times(*(each.strftime(layout) for each in moments)) == [iso(to_ms(each)) for each in moments]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date;Time", "14/03/2026;20:05:09"),
        ("Time;Date", "8:05:09 PM;2026-03-14 00:00:00"),
        ("Datum;Uhrzeit;ms", "14.03.2026;20:05:09;0"),
        ("date;time", "46095;0.8369097222"),
        ("date;time", "20260314;20:05:09"),
    ],
)
def test_date_and_time_in_separate_columns(read, header, cells):
    assert read.times(cells, header=header) == [MOMENT]


def test_milliseconds_in_their_own_column(read):
    assert read.times("3/14/2026 8:05:09 PM;7", header="DateTime;MS") == ["2026-03-14T20:05:09.007Z"]


def test_day_and_month_are_never_guessed(read):
    with pytest.raises(FdepError, match=r"(?s)'05/03/2026 08:10'.*--date-order dmy.*--date-order mdy"):
        read.times("05/03/2026 08:10", "06/03/2026 08:10")
    assert read.times("05/03/2026 08:10", date_order="mdy") == ["2026-05-03T08:10:00.000Z"]
    assert read.times("03/03/2026 08:10") == ["2026-03-03T08:10:00.000Z"]


def test_one_date_shows_the_order_for_all_files_of_its_kind(read):
    rows = read.rows("time,alarm\n05/03/2026 08:10,A\n", "time,alarm\n13/03/2026 08:10,A\n")
    assert rows[0][0].startswith("2026-03-05")


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(FdepError, match="--date-order"):
        read.times(*["13/03/2026 08:10", "14/03/2026 08:10"] * 30, "03/15/2026 08:10")


def test_a_short_year_may_come_first(read):
    stamps = ["26/03/05 08:10", "26/03/17 08:10"]
    with pytest.raises(FdepError, match="--date-order ymd"):
        read.times(*stamps)
    assert read.times(*stamps, date_order="ymd")[1].startswith("2026-03-17")
    assert read.times("05/03/26 08:10", "17/03/26 08:10")[1].startswith("2026-03-17")


@pytest.mark.parametrize("date", ["13/09/2021", "2021-09-13", "20210913", "44452"])
@pytest.mark.parametrize("settings", [{}, {"time": "time"}])
def test_a_lost_time_of_day_is_refused(read, date, settings):
    with pytest.raises(FdepError, match="time of day"):
        read.times(date, date, **settings)


def test_a_lost_date_is_refused(read):
    with pytest.raises(FdepError, match="no column has dates"):
        read.times("08:00:00", "08:01:00")


def test_relative_times_land_in_1970(read):
    assert read.times("0", "90000") == ["1970-01-01T00:00:00.000Z", "1970-01-02T01:00:00.000Z"]
    assert read.times("1500", header="time_ms") == ["1970-01-01T00:00:01.500Z"]
    assert read.times("44452", time_unit="s") == ["1970-01-01T12:20:52.000Z"]


def test_a_stray_zero_among_epoch_times_is_skipped(read):
    assert [each.line for each in read("time,alarm\n1773518709,A\n0,B\n1773518710,C\n").skipped] == [3]


@pytest.mark.parametrize(("stamp", "advice"), [("1.77352E+12", "rounded"), ("43529374155,09", "--time-unit")])
def test_numbers_that_are_no_epoch_time_are_refused(read, stamp, advice):
    with pytest.raises(FdepError, match=advice):
        read.times(stamp, stamp)


def test_the_zone_applies_only_to_times_that_name_none(read):
    stamps = ["2026-03-14 21:05:09", "2026-03-14T20:05:09Z", "1773518709", "46095.8785763889"]
    assert read.times(*stamps, timezone="Europe/Paris") == [MOMENT] * 4
    assert read.times("2026-03-14 20:05:09", header="Time (UTC)", timezone="Europe/Paris") == [MOMENT]


def test_the_machines_zone_is_never_used(read, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        times = read.times("2026-03-14 20:05:09", "14/03/2026 20:05:09")
    time.tzset()
    assert times == [MOMENT] * 2


def test_spring_loses_no_row(read):
    times = read.times(
        *(f"2026-03-29 {clock}" for clock in ("01:59", "02:30", "03:00")), timezone="Europe/Paris"
    )
    assert [each[11:16] for each in times] == ["00:59", "01:30", "01:00"]


@pytest.mark.parametrize("direction", [1, -1])
def test_autumns_repeated_hour_is_told_apart_by_the_order_of_rows(read, direction):
    clocks = ["01:50", "02:10", "02:50", "02:10", "02:20", "03:05"][::direction]
    times = read.times(*(f"2026-10-25 {clock}" for clock in clocks), timezone="Europe/Paris")
    assert [each[11:16] for each in times] == ["23:50", "00:10", "00:50", "01:10", "01:20", "02:05"][
        ::direction
    ]


def test_a_repeated_hour_that_shows_no_order_is_reported(read):
    reading = read("time,alarm\n2026-11-01 01:30,A\n", timezone="America/Chicago")
    assert reading.log.time_ms[0] == 1_793_514_600_000  # 06:30 UTC
    assert "autumn" in reading.parts[0].notes[0]
