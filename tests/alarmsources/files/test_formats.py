"""One small log, saved in every way, reads the same."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt

from alarmbus.alarm import AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmsources.files import read_frame, read_log

HEADER = ["time", "alarm", "site", "state"]
CELLS = [
    ["2026-03-01 08:00:00.120", "007", "north", "active"],
    ["2026-03-01 08:00:05.000", "7", "north", "active"],
    ["2026-03-01 08:01:00.000", "007", "north", "ack"],
    ["2026-03-13 00:00:00.000", "007", "north", "clear"],
    ["2026-03-14 23:59:59.999", "Défaut débit", "south", "active"],
]
ROWS = [
    (time.replace(" ", "T") + "Z", alarm, site, state == "active")
    for time, alarm, site, state in CELLS
    if state != "ack"
]
TYPED = [[datetime.fromisoformat(time), *rest] for time, *rest in CELLS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in CELLS]


def text(separator=",", cell="{}", header=HEADER, rows=CELLS):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in [header, *rows])


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"logs/{name}.csv", content)
        archive.writestr("__MACOSX/logs/._log.csv", b"\0\5")
    return buffer.getvalue()


def xls(rows):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
    sheet = book.add_sheet("log")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, datetime):  # xlwt itself would drop the milliseconds
                sheet.write(row, column, (cell - datetime.fromisoformat("1899-12-30")) / timedelta(1), dated)
            else:
                sheet.write(row, column, cell)
    return saved(book.save)


SPLIT = [["Date", "Time", *HEADER[1:]], *([time.date(), time.time(), *rest] for time, *rest in TYPED)]
FORMS = {
    "clean": text(),
    **{f"separated by {mark!r}": text(mark) for mark in ";\t|"},
    **{name: text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "decomposed accents": text().replace("é", "e\u0301"),
    "no-break spaces": text().replace(" ", "\xa0"),
    "padded with NUL": text(rows=[[cell + "\0" for cell in row] for row in CELLS]),
    "crlf": text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "gzip": gzip.compress(text().encode()),
    "xz": lzma.compress(text().encode()),
    "bzip2": bz2.compress(text().encode()),
    "zip": zipped(early=text(rows=CELLS[:3]), late=text(rows=CELLS[3:])),
    "apostrophes": text(rows=[[f"'{cell}" for cell in row] for row in CELLS]),
    "quoted": text(cell='"{}"'),
    "spaces": text(cell=" {} "),
    "spaces around quotes": text(cell=' "{}" '),
    "upper-case header": text(header=[name.upper() for name in HEADER]),
    "titles": 'sep=;\nAlarm report, unit 4, "March\nExported;2026-04-01 10:00\nSite;Works\n\n' + text(";"),
    "comments": "# time, alarm\n" + text() + "# the end\n",
    "in a fence": "```csv\n" + text() + "```\n",
    "commented header": "# " + text(),
    "blank rows and rules": text().replace("\n", "\n\n,,,\n---,---\n  \n"),
    "trailing separators": text()
    .replace("e\n2", "e,,\n2")
    .replace("time,alarm,site,state,,", ",".join(HEADER)),
    "unsorted and repeated": text(rows=CELLS[::-1] + CELLS),
    "two exports end to end": "\ufeff" + text() + "\ufeff" + text(),
    "line break in a field": text(header=[*HEADER, "note"], rows=[[*row, '"a\n""b"",c"'] for row in CELLS]),
    "inches": text(header=[*HEADER, "note"], rows=[[*row, '6" valve'] for row in CELLS]),
    "date and time apart": text(header=SPLIT[0], rows=SPLIT[1:]),
    "json lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "json lines in a fence": "```json\n" + "".join(json.dumps(record) + "\n" for record in RECORDS) + "```",
    "nested json": "".join(json.dumps({"payload": record, "tags": [1]}) + "\n" for record in RECORDS),
    "json array": json.dumps(RECORDS, indent=1),
    "json array under a comment": "// March\n" + json.dumps(RECORDS),
    "parquet": saved(pl.DataFrame(TYPED, HEADER, orient="row").write_parquet),
    "parquet with date and time": saved(pl.DataFrame(SPLIT[1:], SPLIT[0], orient="row").write_parquet),
    "xlsx": xlsx(about=[["Made by", "the historian"]], log=[["Alarms"], [], HEADER, *TYPED]),
    "xlsx with date and time": xlsx(log=SPLIT),
    "xlsx of text": xlsx(log=[HEADER, *CELLS]),
    "xls": xls([HEADER, *TYPED]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(read, form):
    assert read.rows(FORMS[form]) == ROWS
    assert read(FORMS[form]).skipped == []


def test_files_of_different_forms_make_one_log(read):
    assert read.rows(text(rows=CELLS[:3]), text(rows=CELLS[3:4]), text(rows=[]), FORMS["xls"]) == ROWS


def test_a_field_may_first_come_late_in_many_records(read, monkeypatch):
    monkeypatch.setattr("alarmsources.files.json._RECORDS_AT_ONCE", 2)
    sites = [{}, {}, {}, {"site": 4}, {}, {}, {"site": "N"}]
    records = ({"time": 1_772_352_000 + row, "alarm": "A", **site} for row, site in enumerate(sites))
    assert [row[2] for row in read.rows("\n".join(map(json.dumps, records)))] == [
        "",
        "",
        "",
        "4",
        "",
        "",
        "N",
    ]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert len(read_log([Path("-")], SourceSettings()).log) == len(ROWS)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(TYPED, HEADER, orient="row"),
        pl.LazyFrame(RECORDS),
        pd.DataFrame(RECORDS),
        pd.DataFrame(TYPED, columns=HEADER).astype({"alarm": "category"}),
        pd.DataFrame(TYPED, columns=HEADER).set_index("time").tz_localize("UTC").tz_convert("Asia/Tokyo"),
    ],
)
def test_data_frames(read, frame):
    assert list(read_frame(frame, SourceSettings()).log) == list(read(text()).log)


def test_numeric_ids_are_spelt_as_in_a_text_file(read):
    frame = pd.DataFrame({"time": [1_772_352_000, 1_772_352_001, 1_772_352_002], "alarm": [7, None, 8]})
    assert read_frame(frame, SourceSettings()).log.names == ["7", "8"]
    assert read(xlsx(log=[HEADER[:2], [TYPED[0][0], 7], [TYPED[0][0], "007"]])).log.names == ["007", "7"]
    assert read('{"time":1772352000,"alarm":1.10}\n{"time":1772352000,"alarm":7}').log.names == ["1.10", "7"]
    assert read("time,alarm\n1772352000,NA\n1772352000,null\n").log.names == ["NA", "null"]


def test_a_number_keeps_the_zeros_that_its_format_shows(read):
    book = openpyxl.Workbook()
    for row, cells in enumerate(
        [HEADER[:2], [TYPED[0][0], 7], [TYPED[1][0], 12345], [TYPED[2][0], 8]], start=3
    ):
        for column, value in enumerate(cells, start=2):
            book.active.cell(row, column, value)
    book.active["C4"].number_format = book.active["C5"].number_format = "0000"
    assert read(saved(book.save)).log.names == ["0007", "12345", "8"]


def test_accents_compare_alike_however_they_are_composed(read):
    states = ["D\u00e9but", "De\u0301but"]
    log = "time,alarm,state\n" + "".join(f"{1_772_352_000 + n},A,{each}\n" for n, each in enumerate(states))
    assert len(read(log).log) == 2
    assert [len(read(log, active=each).log) for each in states] == [2, 2]


@pytest.mark.parametrize("name", ["泵1故障", "\x1b[32mDéfaut\x1b[0m"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_is_never_taken_for_a_code_page(read, name, encoding):
    rows = "".join(f"2026-03-01T08:00:{second:02}Z,{name}\n" for second in range(60))
    assert read(f"time,alarm\n{rows}".encode(encoding)).log.names == [name]


def test_a_national_code_page_is_named_by_the_user(read):
    assert read("time,alarm\n1772352000,Авария\n".encode("cp1251"), encoding="cp1251").log.names == ["Авария"]
    assert "--encoding" in read(FORMS["cp1252"]).parts[0].notes[0]
    assert "--encoding" in read.refusal(FORMS["cp1252"], encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1251", "Давление низкое"), ("cp1253", "Χαμηλή πίεση"), ("gbk", "压力过低"), ("cp932", "温度異常")],
)
def test_another_script_is_not_read_as_western(read, encoding, words):
    rows = "".join(f"2026-03-01T08:00:{n:02}Z,PUMP{n}.PRESSURE_LOW,active,{words}\n" for n in range(30))
    assert "add --encoding" in read.refusal(f"time,alarm,state,text\n{rows}".encode(encoding))


def test_western_text_rich_in_accents_and_signs_is_read(read):
    names = ["Größe überschritten", "«\xa0Été\xa0» créée —————", "Pressão ±5 µm² 90°C"]
    rows = "".join(f"2026-03-01T08:00:0{n}Z,{name}\n" for n, name in enumerate(names))
    assert read.rows(f"time,alarm\n{rows}".encode("cp1252")) == read.rows(f"time,alarm\n{rows}")


def test_without_a_header_columns_go_by_number(read):
    assert read.rows(text().partition("\n")[2], alarm="2", site="3", state="4") == ROWS


def test_sheets_with_the_same_columns_are_one_log(read):
    assert read.rows(xlsx(march=[HEADER, *TYPED[:2]], april=[HEADER, *TYPED[2:]])) == ROWS


def test_two_unlike_sheets_of_alarms_are_not_guessed_between(read):
    book = xlsx(march=[HEADER, *TYPED[:2]], april=[[*HEADER, "note"], *TYPED[2:]])
    assert "--sheet march --sheet april" in read.refusal(book)
    assert read.rows(book, sheet=["march", "april"]) == ROWS
    assert "no sheet 'may'" in read.refusal(book, sheet=["may", "march"])


def test_the_latest_description_of_each_alarm_is_kept(read):
    reading = read(
        "time,alarm,state,component,system,priority,text\n"
        "2026-03-02T08:00:00Z,A,active,P1,cooling,HIGH,De\u0301bit\n"
        "2026-03-03T08:00:00Z,A,clear,P1,cooling,low,Gone\n"
        "2026-03-01T08:00:00Z,A,active,,cooling,low,Old\n"
        "2026-03-01T08:00:00Z,B,active,,,2,\n"
    )
    assert reading.log.info == {"A": AlarmInfo("Débit", "high", "cooling", "P1")}
    assert reading.parts[0].unmapped_priorities == ["2"]


@pytest.mark.parametrize("form", ["gzip", "xz", "bzip2", "zip", "parquet", "xlsx", "xls", "json array"])
def test_a_file_cut_short_is_refused_by_name(read, form):
    assert "log1" in read.refusal(FORMS[form][: len(FORMS[form]) // 2])


def test_what_is_no_log_is_refused(read, tmp_path):
    assert "is empty" in read.refusal("")
    assert "no alarms" in read.refusal("time,alarm\n")
    assert "no columns" in read.refusal("a sentence")
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FdepError, match="cannot read"):
            read_log([path], SourceSettings())
