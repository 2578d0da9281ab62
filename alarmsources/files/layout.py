"""Settling how a table is to be read: the settings that the user gave, and those that the table shows.

Three rules decide. A column that is implausible in a role never beats one that is plausible, whatever their
names. A column or a recurring word that is not used, but would change the answer, is asked about. Rows that
differ are not merged in silence.
"""

from dataclasses import dataclass

import polars as pl

from alarmbus.settings.source import SourceSettings
from alarmsources.fields import ignition
from alarmsources.fields.names import DETAILS, Role, detail_field
from alarmsources.fields.states import State, usual_state
from alarmsources.files.alarm_columns import Identity, check_merging, choose_identity
from alarmsources.files.clocks import read_clocks
from alarmsources.files.column import each_distinct
from alarmsources.files.hidden_states import check_wording, find_state_column
from alarmsources.files.questions import Questions
from alarmsources.files.state_columns import (
    choose_state,
    lists_whole_alarms,
    runs_from_start_to_end,
    states_of,
)
from alarmsources.files.table import TextTable
from alarmsources.files.time_columns import Columns, choose_end, choose_time, stamps_in


@dataclass(frozen=True, eq=False)
class Layout:
    source: SourceSettings
    """Settings that leave nothing to be chosen, under which a message reads as its row does."""
    columns: dict[str, list[str]]
    """Those that are used, by role."""
    stamps: pl.Series
    clocks: pl.DataFrame
    ends: pl.DataFrame | None
    states: pl.Series
    notes: list[str]


def lay_out(table: TextTable, source: SourceSettings) -> Layout:
    """Raises FdepError with every option that is needed, if any is."""
    source, flags = ignition.journal_settings(source, table.cells.columns)
    questions = Questions(notes=list(table.notes))
    time = choose_time(table, source, questions)
    end = choose_end(table, source, time)
    stamps = stamps_in(table, time) if time else pl.repeat("", table.cells.height, eager=True)
    clocks = read_clocks(stamps, source, questions)
    ends = _read_ends(stamps, stamps_in(table, end), clocks, source, questions) if end else None

    clock_ms = clocks["clock_ms"]
    lasted_ms = None if ends is None else ends["clock_ms"] - clock_ms
    state, states, (alarm, site) = _choose_events(table, source, time, end, clock_ms, lasted_ms, questions)
    questions.raise_any(table.name)

    if ends is None or (source.end is None and (states == State.CLEAR.value).any()):
        end, ends = (), None
    if flags:
        states = _without_flagged(states, table.cells[flags])
    single = {"site": site or "", "state": state or "", **_details(table, source, alarm)}
    single["acknowledged"] = _acknowledged(table, source) if state else ""
    columns = {"time": list(time), "alarm": alarm} | {role: [name] for role, name in single.items() if name}
    settled = {**questions.answers, **single, "time": time, "alarm": tuple(alarm)}
    if end:
        columns["end"] = list(end)
        # The setting holds one name, so a date and a clock apart are left to be recognised again.
        settled["end"] = end[0] if len(end) == 1 else None
    return Layout(source.model_copy(update=settled), columns, stamps, clocks, ends, states, questions.notes)


def _choose_events(
    table: TextTable,
    source: SourceSettings,
    time: Columns,
    end: Columns,
    clock_ms: pl.Series,
    lasted_ms: pl.Series | None,
    questions: Questions,
) -> tuple[str | None, pl.Series, Identity]:
    """The column of the state, what each row is, and the columns of the alarm and the site.

    Each of the two choices rests on the other. So the questions about each are kept apart until both are
    made, and fall away with a choice that is taken back.
    """
    given = (table.find(name) for name in (*source.alarm, source.site or ""))
    taken = {*time, *end, *filter(None, given)}
    unstated = source.state is None and not source.active

    def activations_ms(states: pl.Series) -> pl.Series:
        return clock_ms.set(states.ne_missing(State.ACTIVE.value), None)

    def identify(state: str | None, states: pl.Series) -> tuple[Identity, Questions]:
        about = Questions()
        return choose_identity(table, activations_ms(states), source, {*taken, state or ""}, about), about

    about_state = Questions()
    state = choose_state(table, source, taken, about_state)
    states = states_of(table, state, source)
    if unstated and state and lasted_ms is not None and runs_from_start_to_end(lasted_ms, states):
        state, states, about_state = None, states_of(table, None, source), Questions()
    identity, about_identity = identify(state, states)

    if unstated and identity.alarm and state and time:
        if lists_whole_alarms(table, state, states, identity.columns, time[0], clock_ms, about_state):
            states, about_state = states_of(table, None, source), Questions(notes=about_state.notes)
            identity, about_identity = identify(state, states)
            state = None
    elif unstated and identity.alarm and not end:
        check_wording(table, identity.alarm, clock_ms, about_state)
        if about_state.asked:
            about_identity = Questions()  # The answer also says what names the alarm.
        elif state := find_state_column(table, identity.columns, clock_ms, taken, about_state):
            states = states_of(table, state, source.model_copy(update=about_state.answers))

    questions.extend(about_state, about_identity)
    if not questions.asked:
        check_merging(table, activations_ms(states), identity, source, {*taken, state or ""}, questions)
    return state, states, identity


def _without_flagged(states: pl.Series, flags: pl.Series) -> pl.Series:
    """Ignition's journal marks some rows as no events of their alarms."""
    of_any = each_distinct(flags, lambda value: ignition.is_ignored(value, active=False))
    of_active = each_distinct(flags, lambda value: ignition.is_ignored(value, active=True))
    return states.scatter(
        (of_any | (of_active & (states == State.ACTIVE.value))).arg_true(), State.OTHER.value
    )


def _read_ends(
    starts: pl.Series, ends: pl.Series, alone: pl.DataFrame, source: SourceSettings, questions: Questions
) -> pl.DataFrame | None:
    """Read as one column, the two share a date order and a unit. Ends that upset the starts are left out."""
    together = Questions()
    both = read_clocks(pl.concat([starts, ends.alias(starts.name)]), source, together)
    if not together.asked and both.head(len(starts)).equals(alone):
        return both.slice(len(starts))
    questions.notes.append(
        f"{ends.name!r} is not written like {starts.name!r}, so no clears are taken from it"
    )
    return None


def _details(table: TextTable, source: SourceSettings, alarm: list[str]) -> dict[str, str]:
    details = {}
    for detail in DETAILS:
        if (given := getattr(source, detail)) is None:
            details[detail] = detail_field(table.filled, detail, alarm) or ""
        elif given:
            details[detail] = table.column(given, f"source.{detail}")
    return details


def _acknowledged(table: TextTable, source: SourceSettings) -> str:
    if source.acknowledged is not None:
        return source.acknowledged and table.column(source.acknowledged, "source.acknowledged")
    flags = (
        name for name in table.having(Role.ACKNOWLEDGED) if all(map(usual_state, set(table[name].samples)))
    )
    return next(flags, "")
