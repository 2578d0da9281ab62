"""Exports in the manner of real systems: read rightly, or refused with options that work."""

import pytest

from alarmbus.alarm import AlarmInfo
from tests.alarmsources.files.exports import events, export, first_choices


@pytest.mark.parametrize(
    ("column", "came", "acknowledged", "went"),
    [
        ("State", "UNACK_ALM", "ACK_ALM", "ACK_RTN"),
        ("State", "ACT/UNACK", "ACT/ACK", "INACT/ACK"),
        ("Event State", '"Active, Unacknowledged"', '"Active, Acknowledged"', '"Cleared, Unacknowledged"'),
        ("Status", "Came in", "Acknowledged", "Went out"),
        ("Zustand", "K", "KQ", "KGQ"),
        ("Transition", "In Alarm", "Acked", "Out of alarm"),
        ("Event", "RAISED", "ACK", "Return to Normal"),
        ("Status", "PROBLEM", "Shelved", "RESOLVED"),
        ("AlarmState", "ActiveUnacked", "ActiveAcked", "NotActive"),
    ],
)
def test_clears_and_acknowledgements_are_not_activations(read, column, came, acknowledged, went):
    text = export(
        f"Timestamp,Tag,{column}", f"@,A,{came}", f"@,A,{acknowledged}", f"@,A,{went}", f"@,B,{came}"
    )
    assert events(read, text) == "+A -A +B"


UNDERSTOOD = {
    "truth values": (export("ts,name,active", "@,A,TRUE", "@,A,false"), "+A -A"),
    "an acknowledgement in its own column": (
        export("EventTimeStamp,SourceName,Active,Acked", "@,A,1,0", "@,A,1,1", "@,A,0,1", "@,A,1,1"),
        "+A -A +A",
    ),
    "a state of delivery beside the real one": (
        export("Time,Alarm,Transition,MailState", "@,A,Occurred,Waiting", "@,A,Cleared,Sent"),
        "+A -A",
    ),
    "one row for each alarm, with what became of it": (
        export("Time,Recovery time,Status,Problem", "@,2026-03-14 09:00:00,RESOLVED,A", "@,,PROBLEM,B"),
        "+A +B -A",
    ),
    "one row for each event, each with the time of the clear": (
        export(
            "Time,Clear Time,Status,Alarm", *(f"@,2026-03-14 08:02:00,{s},A" for s in ("On", "Ack", "Off"))
        ),
        "+A -A",
    ),
    "an end that was never set": (
        export("TimeIn,TimeOut,AckTime,Message", "@,1899-12-30 00:00:00,@,A"),
        "+A",
    ),
    "two possible ends": (
        export("Start,End Time,Reset Time,Alarm", "@,2026-03-15 08:00,2026-03-16 08:00,A"),
        "+A",
    ),
    "a network manager's list": (
        export("Name,Occurred On (NT),Cleared On (NT),Clearance Status", "A,@,2026-03-15 08:00,Cleared"),
        "+A -A",
    ),
    "ticks beside the time": (export("TicksTimeStamp,EventTimeStamp,Alarm", f"{639 * 10**15},@,A"), "+A"),
    "a duration": (export("time,alarm,Time Out", "@,A,1800000000"), "+A"),
    "areas of one plant": (export("Time,Unit,Tag", "@,U1,A", "@,U2,B"), "+A +B"),
    "turbines": (export("Time,Turbine,Code", "@,T1,A", "@,T2,A"), "+T1:A +T2:A"),
    "a message that quotes the reading": (
        export("Time,Tag,Message", "@,A,High 91.5", "@,A,High 102"),
        "+A +A",
    ),
    "a serial number of occurrences": (
        export("Time,AlarmID,Message", *(f"@,{900 + n},A" for n in range(25))),
        " ".join(["+A"] * 25),
    ),
    "a normal priority": (export("time,alarm,priority", "@,A,Normal", "@,B,High"), "+A +B"),
    "the time of storing": (export("time,received_at,alarm", "@,2026-03-15 08:00,A"), "+A"),
    "a duration named like a time": (export("Began,Stop Time,Lost Time,Code", "@,,6,A", "@,,45,B"), "+A +B"),
    "a column of placeholders": (
        export("Seen,Server Time,Alarm", *["@,2001-01-01 00:00,A"] * 5),
        " ".join(["+A"] * 5),
    ),
    "a first and a last time": (export("Last Time,First Time,Alarm", "2026-03-15 08:00,@,A"), "+A"),
    "a flag named like a message": (export("Time,Alarm,Tag", "@,TRUE,A", "@,TRUE,B"), "+A +B"),
    "the former state beside the new": (
        export("Time,Alarm,Previous State,State", "@,A,Normal,Alarm", "@,A,Alarm,Normal"),
        "+A -A",
    ),
    "a severity that returns to zero": (
        export("Time,Tag,Severity", *(f"@,A,{level}" for level in (1, 0, 3, 0, 2, 0, 1, 0))),
        "+A -A +A -A +A -A +A -A",
    ),
    "a list of alarms by when they were raised": (
        export("Raised At,Alarm,Status", *["@,A,Closed"] * 3, "@,A,Open"),
        "+A +A +A +A",
    ),
    "a log that opens with clears": (
        export("time,alarm,state", *(f"@,{a},clear" for a in "ABC"), "@,A,active"),
        "-A -B -C +A",
    ),
    "a guard against spreadsheets": (export("time,alarm", '@,"=""007"""', '@,"=""08"""'), "+007 +08"),
    "an apostrophe in one name": (export("time,alarm", "@,'t Zand", "@,B"), "+'t Zand +B"),
    "alarms that only end like states": (
        export("Time,Message", "@,Fan off", "@,Door closed", "@,Pump on"),
        "+Fan off +Door closed +Pump on",
    ),
    "shifts that rotate": (
        export("time,alarm,shift", *(f"@,{'AB'[n % 2]},{'xyz'[n % 3]}" for n in range(24))),
        " ".join(["+A +B"] * 12),
    ),
    "a condition that differs only between sites": (
        export("time,site,alarm,port", "@,N,A,1", "@,S,A,2"),
        "+N:A +S:A",
    ),
    "a code that is seldom given": (export("Time,Code,Message", "@,,A", "@,,B", "@,7,C"), "+A +B +C"),
    "an empty state": (export("time,alarm,state", "@,A,", "@,A,clear"), "+A -A"),
}


@pytest.mark.parametrize("case", UNDERSTOOD)
def test_understood_without_options(read, case):
    text, expected = UNDERSTOOD[case]
    assert events(read, text) == expected


ASKED = {
    "two times": (export("Source Time,Server Time,Alarm", "@,2026-03-15 08:00,A"), "+A"),
    "a tag and its condition": (export("Time,Source,Condition", "@,A,HI", "@,A,LO"), "+A.HI +A.LO"),
    "an alarm column that holds the condition": (export("Time,Tag,Alarm", "@,A,HI", "@,B,HI"), "+A.HI +B.HI"),
    "a tag with several messages": (export("Time,Tag,Message", "@,A,hot", "@,A,cold"), "+A.hot +A.cold"),
    "devices": (export("time,device_id,alarm_id", "@,1,A", "@,2,A"), "+1:A +2:A"),
    "devices in capitals": (export("TIME,DEVICEID,ALARMID", "@,1,A", "@,2,A"), "+1:A +2:A"),
    "two times in capitals": (export("TIME,EVENTDATETIME,ALARM", "@,2026-03-15 08:00,A"), "+A"),
    "unknown names": (export("時刻,番号,警報", "@,1,A", "@,2,B"), "+A +B"),
    "a clear given as a severity": (
        export("Time,Alarm Name,Severity", "@,A,Major", "@,B,Minor", "@,A,Cleared"),
        "+A +B -A",
    ),
    "an empty action": (export("Time,Source,Action", "@,A,", "@,A,ACK", "@,A,OK", "@,B,"), "+A -A +B"),
    "a value that flips": (export("time,tag,value", "@,A,1", "@,B,1", "@,A,0"), "+A +B -A"),
    "alarms among other events": (export("time,tag,type", "@,A,Alarm", "@,A,Login", "@,B,Setpoint"), "+A"),
    "two columns of one name": (export("time,alarm,alarm", "@,A,B", "@,A,C"), "+A.B +A.C"),
    "areas that share alarms": (export("time,area,alarm", "@,1,A", "@,2,A"), "+1:A +2:A"),
    "a state at the end of the text": (
        export("Time,Message", "@,Pump trip", "@,Pump trip (cleared)", "@,Link down", "@,Link up"),
        "+Pump trip -Pump trip +Link -Link",
    ),
    "a state at the start of the text": (
        export("Time,Message", "@,PROBLEM: Disk full", "@,RESOLVED: Disk full"),
        "+Disk full -Disk full",
    ),
    "a state in the text, beside a tag": (
        export("Time,Tag,Description", "@,T1,Oil 91.5 C", "@,T1,Oil 80.1 C Return to normal"),
        "+T1 -T1",
    ),
    "steps in an unknown language": (
        export(
            "Time,Alarm,Tila",
            *(f"@,{a},{step}" for a in "ABABABAB" for step in ("tuli", "kuitattu", "poistui")),
        ),
        " ".join(["+A -A +B -B"] * 4),
    ),
    "an unknown word that ends every other text": (
        export("Time,Message", *(f"@,Pump {a} {step}" for a in "ABABABAB" for step in ("tuli", "poistui"))),
        " ".join(["+Pump A -Pump A +Pump B -Pump B"] * 4),
    ),
    "a state in the middle of the text": (
        export(
            "Time,Tag,Message", *(f"@,T1,T1 is {step} at {n}" for n in range(4) for step in ("hot", "normal"))
        ),
        " ".join(["+T1 -T1"] * 4),
    ),
    "a flag named like a code": (export("Time,Fault,Description", "@,1,Hot", "@,0,Hot"), "+Hot -Hot"),
    "a condition that is also the state": (
        export("Time,Tag,Alarm", "@,A,HI", "@,A,RTN", "@,B,LO"),
        "+A -A +B",
    ),
    "tickets that are closed in no order": (
        export("Time,Alarm,Status", *(f"@,A,{each}" for each in ["Open", "Open", "Closed", "Closed"] * 11)),
        " ".join(["+A"] * 44),
    ),
    "a value that returns to zero": (
        export("Time,Tag,Wert", *(f"@,A,{level}" for level in (4, 0, 2, 0, 9, 0, 4, 0))),
        "+A -A +A -A +A -A +A -A",
    ),
    "a list of alarms with what became of them": (
        export("Time,Alarm,Status", *["@,A,Closed"] * 3, "@,A,Open"),
        "+A +A +A +A",
    ),
    "an unknown word beside known ones": (
        export("Time,Alarm,Status", "@,A,Brewing", "@,A,Firing", "@,A,Brewing", "@,A,Resolved"),
        "+A -A",
    ),
    "stations that alarm at once": (
        export("Time,Alarm,Asema", *(f"2026-03-14 08:0{n},A,{place}" for n in (0, 1) for place in "NS")),
        "+N:A +S:A +N:A +S:A",
    ),
    "states under an unknown name": (export("time,alarm,what", "@,A,raised", "@,A,cleared"), "+A -A"),
}


@pytest.mark.parametrize("case", ASKED)
def test_a_doubt_is_refused_with_options_that_settle_it(read, case):
    text, expected = ASKED[case]
    assert events(read, text, **first_choices(read.refusal(text))) == expected


def test_all_doubts_come_in_one_message(read):
    text = (
        "TimeString;MsgText;StateAfter;PLC\n"
        "05/03/2026 08:00;A;1;P\n05/03/2026 08:01;A;3;P\n05/03/2026 08:02;A;0;P\n05/03/2026 08:03;A;1;Q"
    )
    refusal = read.refusal(text)
    assert all(
        option in refusal for option in ("--date-order dmy", "--state StateAfter --active", "--site PLC")
    )
    assert events(read, text, date_order="dmy", active=1, site="plc") == "+P:A -P:A +Q:A"


@pytest.mark.parametrize(
    "text",
    [
        export("time,alarm,state", "@,A,1", "@,A,2"),
        export("time,alarm,eventtype", "@,A,0", "@,A,1"),
        export("time,alarm,status", "@,A,foo", "@,A,bar"),
        export("time,alarm,status", "@,A,Open", *["@,A,Closed"] * 9),
        export("time,alarm,x", *["@,A,p", "@,A,q"] * 6),
        export("time,message", "@,Pump trip", "@,Pump trip - cleared"),
    ],
)
def test_a_state_that_is_not_understood_is_not_ignored(read, text):
    assert "--state none" in read.refusal(text)
    assert read(text, state="none").log.active.all()


def test_a_row_number_is_not_taken_for_the_alarm(read):
    assert "Which column names the alarm?" in read.refusal(export("Row,Time", "1,@", "2,@"))


def test_codes_mean_what_the_user_says(read):
    text = export("time,alarm,code", "@,A,0", "@,A,2", "@,A,1")
    assert events(read, text, state="code", active=0) == "+A"
    assert events(read, text, state="CODE", active=0, clear=1) == "+A -A"
    assert "no activations" in read.refusal(text, state="code", active=9)


def test_a_possible_site_is_pointed_out_once_the_user_has_named_the_alarm(read):
    assert "--site host" in read(export("time,host,code", "@,1,A", "@,2,A"), alarm="code").parts[0].notes[0]


def test_a_mistyped_column_is_refused_with_those_that_exist(read):
    assert "no column 'tga' for --alarm. It has: time, tag" in read.refusal(
        export("time,tag", "@,A"), alarm="tga"
    )


def test_numeric_priorities_count_only_when_mapped(read):
    text = export("time,alarm,priority", "@,A,1")
    assert read(text).log.info == {}
    assert read(text, priorities={"1": "critical"}).log.info == {"A": AlarmInfo(priority="critical")}


def test_ignitions_journal_is_known_by_its_columns(read):
    text = export(
        "id,eventid,source,displaypath,priority,eventtype,eventflags,eventtime",
        "1,a,evt:System Startup,,0,0,1,@",
        "2,b,prov:default:/tag:P1:/alm:Hot,Pump 1,3,0,0,@",
        "3,b,prov:default:/tag:P1:/alm:Hot,Pump 1,3,2,8,@",
        "4,b,prov:default:/tag:P1:/alm:Hot,Pump 1,3,1,24,@",
    )
    assert events(read, text) == "+prov:default:/tag:P1:/alm:Hot -prov:default:/tag:P1:/alm:Hot"
    assert list(read(text).log.info.values()) == [AlarmInfo("Pump 1", "high")]


def test_rows_that_the_user_has_chosen_to_merge_are_pointed_out(read):
    text = export("time,alarm,job", *(f"2026-03-14 08:0{n},A,{job}" for n in (0, 1) for job in "xy"))
    assert (
        "2 activations differ from another only in 'job'" in read(text, alarm="alarm", site="none").notes[0]
    )


def test_repeats_that_differ_only_in_a_reading_or_a_row_number_are_no_matter(read):
    text = export("row,time,alarm,pv", *(f"{n},2026-03-14 08:0{n // 2},A,1.{n % 2}" for n in range(8)))
    assert (len(read(text).log), read(text).notes) == (4, [])


def minutes(*rows):
    return export("time,alarm", *(f"2026-03-14 08:{minute:02},{alarm}" for minute, alarm in rows))


def test_files_that_differ_over_the_same_time_may_be_sites(read):
    files = [minutes(*((minute, "A") for minute in range(first, 12, 2))) for first in (0, 1)]
    assert read(*files, **first_choices(read.refusal(*files))).log.sites == ["log3", "log4"]
    assert read(*files, extract=r"@file=(?P<site>\d+)$").log.sites == ["5", "6"]
    assert len(read(*files, site="none").log) == 12


def test_files_of_one_plant_may_overlap_or_hold_different_alarms(read):
    rows = [(minute, "A") for minute in range(20)]
    assert len(read(minutes(*rows[:15]), minutes(*rows[5:])).log) == 20
    assert len(read(minutes(*rows), minutes(*((minute, "B") for minute in range(20)))).log) == 40


def test_a_site_in_another_letter_case_is_pointed_out(read):
    text = export("time,alarm,site", "@,A,North", "@,A,NORTH")
    assert "'NORTH' and 'North' differ only in letter case" in read(text).notes[0]
    assert read(text, site_aliases={"NORTH": "North"}).log.sites == ["North"]


def test_only_the_joined_ids_that_collide_are_respelt(read):
    text = export("time,a,b", "@,x.y,z", "@,x,y.z", "@,FIC1.PV,HI", "@,P1,1.5")
    assert events(read, text, alarm=["a", "b"]) == '+"x.y".z +x."y.z" +FIC1.PV.HI +P1.1.5'
