"""Which column tells activations from clears and acknowledgements, and whether rows are events at all."""

from collections.abc import Collection, Sequence

import polars as pl

from alarmbus.limits import UNREADABLE_SHARE
from alarmbus.settings.source import ANY, SourceSettings
from alarmsources.fields.names import Role, names_start, role_of, squeezed
from alarmsources.fields.states import State, is_state_word, state_of, usual_state
from alarmsources.fields.words import folded
from alarmsources.files.column import Column
from alarmsources.files.questions import Questions, listed, option
from alarmsources.files.table import TextTable

_STATES = pl.Enum([state.value for state in State])
NO_STATE = "--state none   (every row is an activation)"


def choose_state(
    table: TextTable, source: SourceSettings, taken: Collection[str], questions: Questions
) -> str | None:
    if source.state == "":
        return None
    found = [table.column(source.state, "--state")] if source.state else _candidates(table, source, taken)
    if not found:
        if source.active:
            questions.ask(
                f"Which column holds {listed(source.active)}? There are: {table.listing}", ["--state COL"]
            )
        return None
    understood = [name for name in found if not _unknown(table[name], source)]
    # A column of codes or of delivery states is no rival to one that says "cleared" in so many words.
    if any(_spells_out_states(table[name]) for name in understood):
        found = [name for name in found if name in understood or _spells_out_states(table[name])]
    named = source.state or source.active or role_of(found[0]) in (Role.STATE, Role.KIND)
    if set(found) <= set(understood) and named and _agree(table, found, source):
        return found[0]
    values = "; ".join(f"{name!r} holds {listed(table[name].commonest)}" for name in found[:3])
    choices = [each for name in found for each in _choices(table[name], name in understood)]
    questions.ask(f"Which rows are activations? {values}.", [*choices[:7], NO_STATE])
    return found[0]


def states_of(table: TextTable, state: str | None, source: SourceSettings) -> pl.Series:
    """What each row is: null if its value is unknown, and an activation if no column holds the state."""
    if state is None:
        return pl.repeat(State.ACTIVE.value, table.cells.height, dtype=_STATES, eager=True)
    return _states_in(table.cells[state], source)


def _states_in(column: pl.Series, source: SourceSettings) -> pl.Series:
    meanings = {value: state_of(value, source) for value in column.unique()}
    # An empty cell is an activation only in the standard column, and where no word says so instead.
    said = any(state is State.ACTIVE for state in meanings.values())
    if "" in meanings and not source.active and not said and squeezed(column.name) == "state":
        meanings[""] = State.ACTIVE
    known = {value: state.value for value, state in meanings.items() if state}
    return column.replace_strict(known, default=None, return_dtype=pl.String).cast(_STATES)


def _candidates(table: TextTable, source: SourceSettings, taken: Collection[str]) -> list[str]:
    named = [name for name in table.having(Role.STATE, Role.KIND) if name not in taken]
    roles = {None, Role.CONDITION, Role.PRIORITY, Role.TEXT} | (
        {Role.ALARM} if source.alarm or table.having(Role.TAG) else set()
    )
    others = [name for name in table.filled if name not in taken and role_of(name) in roles]
    if source.active and ANY not in source.active:
        wanted = set(map(folded, source.active))
        holding = [name for name in named + others if wanted & set(map(folded, table[name].commonest))]
        return [name for name in holding if name in named] or holding
    found = [name for name in named if _may_hold_states(table[name])]
    return found or [name for name in others if _spells_out_states(table[name])]


def _may_hold_states(column: Column) -> bool:
    values = column.commonest
    if column.role is Role.STATE:
        return len(values) > 1 or usual_state(values[0]) is not None
    codes = len(values) > 1 and squeezed(column.name) == "eventtype" and all(map(str.isdigit, values))
    among_other_events = len(values) > 1 and "alarm" in map(folded, values)
    return codes or among_other_events or _spells_out_states(column)


def _spells_out_states(column: Column) -> bool:
    """Whether some value says, in words, that its row is no activation."""
    values = column.commonest
    said = [value for value in values if is_state_word(value) and usual_state(value) is not State.ACTIVE]
    if column.role in (Role.STATE, Role.KIND):
        return bool(said)
    if column.role is Role.PRIORITY:
        # Network managers give a clear the severity "cleared", but "normal" is a priority like any other.
        said = [value for value in said if folded(value) != "normal"]
    return bool(said) and column.cells.is_in(said).sum() > UNREADABLE_SHARE * len(column.cells)


def _unknown(column: Column, source: SourceSettings) -> bool:
    """A few strange words are damaged rows, but one strange code puts the meaning of all codes in doubt."""
    if source.active:
        return False
    codes = {folded(value) for value in column.commonest if folded(value).isdigit()}
    if not codes <= {"0", "1", *source.clear}:
        return True
    if column.role is Role.KIND and not _spells_out_states(column):
        return True
    states = _states_in(column.cells, source)
    return (
        states.null_count() > max(1, UNREADABLE_SHARE * len(states))
        or not (states == State.ACTIVE.value).any()
    )


def _agree(table: TextTable, names: list[str], source: SourceSettings) -> bool:
    if len(names) == 1:
        return True
    first, *rest = (states_of(table, name, source) == State.ACTIVE.value for name in names)
    return all(first.equals(each) for each in rest)


def _choices(column: Column, understood: bool) -> list[str]:
    """A value that nobody has explained is offered alone, and never slipped in beside a known one."""
    state = option("state", column.name)
    if understood:
        return [state]
    values = column.commonest
    if known := [value for value in values if is_state_word(value) and usual_state(value) is State.ACTIVE]:
        return [f"{state} {option('active', *known)}"]
    every_other = [f"{state} --active {ANY}   (all but the clears)"] if _spells_out_states(column) else []
    unexplained = [value for value in values if value and not is_state_word(value)]
    return every_other + [f"{state} {option('active', value)}" for value in unexplained[:4]]


def runs_from_start_to_end(lasted_ms: pl.Series, states: pl.Series) -> bool:
    """A row that runs from a start to a later end is an activation, whatever its state is by now.

    Where each row is an event instead, a clear has no end, or ends at its own time.
    """
    clears = lasted_ms.filter(states == State.CLEAR.value)
    if len(clears):
        return (clears > 0).sum() > len(clears) / 2
    return (lasted_ms > 0).sum() > 4 * (lasted_ms == 0).sum()


def lists_whole_alarms(
    table: TextTable,
    state: str,
    states: pl.Series,
    identity: Sequence[str],
    time: str,
    clock_ms: pl.Series,
    questions: Questions,
) -> bool:
    """Some exports have one row for each alarm, with a state that tells what has since become of it.

    In a log of events, an activation comes first, and is then cleared once and acknowledged once.
    """
    is_active = states == State.ACTIVE.value
    active = len(is_active.arg_true())
    too_many = (table.cells[state].filter(~is_active).unique_counts() > 1.5 * active + 5).any()
    unprompted = repeating = False
    if squeezed(state) != "state" or too_many:
        alarms = table.keys(identity)
        rows = pl.DataFrame({"alarm": alarms, "time": clock_ms, "on": is_active, "value": table.cells[state]})
        value, time_ms = pl.col("value"), pl.col("time")
        others = (
            rows.sort("time", maintain_order=True)
            .with_columns(
                early=time_ms < pl.when("on").then("time").min().over("alarm"),
                again=((value == value.shift()) & (time_ms > time_ms.shift())).over("alarm"),
            )
            .filter(~pl.col("on"))
        )
        # Clears that are worded unlike their activations never meet one, but they are not too many.
        met = others["early"].is_not_null()
        unprompted = others["early"].fill_null(True).sum() > max(2, 0.8 * len(others)) and (
            met.any() or too_many
        )
        repeating = others["again"].filter(met).sum() > max(9, len(others) / 4)
    if unprompted and names_start(time):
        questions.notes.append(
            f"each row is read as an alarm that began at {time!r}, since {state!r} tells only what has "
            f"become of it; {option('state', state)} reads the rows as events"
        )
        return True
    if (unprompted or repeating or too_many) and not questions.asked:
        question = f"By {state!r}, only {active:,} of {len(states):,} rows are activations. Is that so?"
        questions.ask(question, [NO_STATE, option("state", state)])
    return False
