"""Signs that clears hide among the rows of a table that has no column named for them.

A clear takes turns with its activation, whatever column holds it and whatever word it is.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from alarmbus.settings.source import ANY
from alarmsources.fields.names import Role, role_of, squeezed
from alarmsources.fields.states import State, is_state_word, usual_state
from alarmsources.fields.words import folded
from alarmsources.files.column import commonest, factorised
from alarmsources.files.questions import Questions, listed, option
from alarmsources.files.state_columns import NO_STATE
from alarmsources.files.table import TextTable

_ROWS_WATCHED = 5000
_LEAST_CLEARS = 0.24
"""Their share of the rows, which is a quarter if each alarm has four rows."""
_MOST_STEPS = 8
"""The most words in a cycle such as came, acknowledged, went."""
_WORDED_STATES = (
    (r"[ _:,(\[-](?P<state>{})\W*$", r"^(?P<alarm>.*?)(?:[ _:,(\[-]+(?P<state>{})\W*)?$"),
    (r"^\W*(?P<state>{})[ _:,)\]-]", r"^(?:\W*(?P<state>{})[ _:,)\]-]+)?(?P<alarm>.*)$"),
)
"""For a text that ends with its state, and one that begins with it: a pattern for the state alone, and one
that also takes the rest as the alarm."""
_WORD = r"(?i:return(?:ed)? to |alarm )?\pL+"


class _Turns(NamedTuple):
    clear: str
    active: str
    """The one value with which alarms begin, or `ANY`."""
    share: float
    """How many of the rows are clears."""

    @property
    def options(self) -> str:
        return f"{option('active', self.active)} {option('clear', self.clear)}"


def _earliest_rows(table: TextTable, clock_ms: pl.Series) -> pl.DataFrame:
    """Enough rows to show a pattern, in time order."""
    return table.cells[clock_ms.arg_sort(nulls_last=True).head(_ROWS_WATCHED)]


def find_state_column(
    table: TextTable,
    identity: Sequence[str],
    clock_ms: pl.Series,
    taken: Collection[str],
    questions: Questions,
) -> str | None:
    """Asks about such a column, unless it is a level that keeps returning to zero, which has one meaning."""
    names = [name for name in table.filled if name not in (*taken, *identity)]
    names = [name for name in names if role_of(name) not in (Role.SITE, Role.PLACE, Role.FORMER)]
    if not names:
        return None
    cells = _earliest_rows(table, clock_ms)
    alarms = cells.select(set(identity)).hash_rows()
    for name in names:
        if turns := _turns(alarms, cells[name]):
            values, state = commonest(cells[name]), option("state", name)
            is_level = role_of(name) is Role.PRIORITY and len(values) > 2
            if is_level and folded(turns.clear) == "0" and turns.share > 0.35:
                questions.answers |= {"active": (ANY,), "clear": (turns.clear,)}
                questions.notes.append(
                    f"{name!r} keeps returning to {turns.clear!r}, which is read as the clear"
                )
                return name
            choices = [
                f"{state} {turns.options}",
                *(f"{state} {option('active', each)}" for each in values[:4]),
            ]
            question = f"{name!r} takes turns for each alarm, among {listed(values)}. Which is an activation?"
            questions.ask(question, [*choices, NO_STATE])
            break
    return None


def check_wording(table: TextTable, alarm: Sequence[str], clock_ms: pl.Series, questions: Questions) -> None:
    """Asks about a word that recurs in a text, and offers the pattern that takes it as the state."""
    names = dict.fromkeys([*alarm, *table.having(Role.TEXT, Role.ALARM, Role.KIND)])
    worded = [name for name in names if any(" " in each or "_" in each for each in table[name].samples)]
    if not worded:
        return
    cells = _earliest_rows(table, clock_ms)
    for name in worded:
        ids = [each for each in table.having(Role.ALARM, Role.TAG) if each != name]
        tag = next((each for each in ids if each in alarm or role_of(each) is Role.TAG), None)
        found = _at_an_edge(cells[name], has_tag=bool(tag)) or (tag and _anywhere(cells[name], cells[tag]))
        if not found:
            continue
        pattern, word, states = found
        choice = " ".join(
            [option("extract", f"{name}={pattern}"), "--state state", states, option("alarm", tag or "alarm")]
        )
        fault = f"{name!r} has words such as {word!r}, which do not look like activations"
        # In a file of the standard form, a name is a name.
        if squeezed(name) == "alarm" and table.cells.width <= 3 and not tag:
            questions.notes.append(f"{fault}; if they are states, add {choice}")
        else:
            questions.ask(f"{fault}. Are they states?", [choice, NO_STATE])
        return


def _at_an_edge(texts: pl.Series, has_tag: bool) -> tuple[str, str, str] | None:
    """A first or last word in which texts differ that are otherwise equal: its pattern, and its options."""
    texts = texts.str.replace_all(r"[-+]?[0-9]+[.,][0-9]+", "0")  # A message often quotes the reading.
    distinct, places = factorised(texts)
    for alone, with_alarm in _WORDED_STATES:
        pattern = alone if has_tag else with_alarm
        rows = distinct.str.extract_groups(with_alarm.format(_WORD)).struct.unnest().fill_null("")[places]
        if words := _usual_words(texts, rows):
            return pattern.format("|".join(words)), words[0], option("active", ANY)
        words = commonest(rows["state"])
        if len(words) <= _MOST_STEPS and all(words) and (turns := _turns(rows["alarm"], rows["state"])):
            return pattern.format("|".join(words)), turns.clear, turns.options
    return None


def _usual_words(texts: pl.Series, rows: pl.DataFrame) -> list[str]:
    """The usual words for a clear, where the text also comes without one; then the words they replace."""
    said = [word for word in rows["state"].unique() if is_state_word(word)]
    gone = rows["state"].is_in([word for word in said if usual_state(word) is not State.ACTIVE])
    came = rows.filter(~gone, pl.col("state").is_in(said))
    went = rows.filter(gone, pl.col("alarm").is_in(pl.concat([texts.filter(~gone), came["alarm"]]).implode()))
    if len(went) <= len(rows) / 10:
        return []
    return commonest(went["state"]) + commonest(came.join(went, "alarm", "semi")["state"])


def _anywhere(texts: pl.Series, tags: pl.Series) -> tuple[str, str, str] | None:
    """A word that every other text of a tag has."""
    words = commonest(texts.str.extract_all(r"\pL+").explode().drop_nulls())[: 2 * _MOST_STEPS]
    for word in sorted(words, key=lambda word: usual_state(word) is not State.CLEAR):
        pattern = rf"\b(?P<state>{word})\b"
        if (turns := _turns(tags, texts.str.extract(pattern).fill_null(""))) and turns.clear == word:
            return pattern, word, turns._replace(active=ANY).options
    return None


def _turns(alarms: pl.Series, values: pl.Series) -> _Turns | None:
    """Looks for a common value that hardly ever comes twice running for one alarm. Rows are in time order."""
    seen = commonest(values)
    shares = {each: int((values == each).sum()) / len(values) for each in seen[:3]}
    common = [each for each, share in shares.items() if share >= _LEAST_CLEARS]
    if not common or len(seen) < 2:
        return None
    value, rows = pl.col("value"), pl.DataFrame({"alarm": alarms, "value": values})
    steps = rows.with_columns(next=value.shift(-1).over("alarm")).drop_nulls()
    edges = rows.group_by("alarm").agg(first=value.first(), last=value.last())
    usual = {usual_state(each) for each in seen} == {State.ACTIVE, State.CLEAR}
    first = commonest(edges["first"])[0]
    begin_alike = (edges["first"] == first).sum() >= 0.6 * len(edges)

    def likelihood(each: str) -> tuple[bool, bool, int]:
        return usual_state(each) is State.CLEAR, each != first, int((edges["last"] == each).sum())

    for clear in sorted(common, key=likelihood, reverse=True):
        share, after = shares[clear], steps.filter(value == clear)["next"]
        known = usual_state(clear) is State.CLEAR
        turns_to_tell = 1 if usual else 7 if known else 10
        # Without the usual word for a clear, a few rows could take turns by chance.
        enough = len(steps) >= turns_to_tell and (usual or share * len(after) >= (1 if known else 2))
        takes_turns = (after == clear).sum() <= 0.3 * share * len(after)
        # Values that merely rotate, like shifts, come first as often as they come at all.
        seldom_first = (edges["first"] == clear).sum() < 0.1 * len(edges)
        is_last_step = seldom_first and (known or begin_alike or len(edges) >= 5)
        if enough and takes_turns and (is_last_step or (len(seen) == 2 and share > 0.3)):
            return _Turns(
                clear, first if begin_alike and first not in (clear, "") and not known else ANY, share
            )
    return None
