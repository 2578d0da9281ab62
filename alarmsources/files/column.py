"""One column of text, and what its name and its values suggest that it holds."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Literal, get_args

import polars as pl

from alarmsources.fields.names import role_of, squeezed
from alarmsources.fields.stamps import NUMBER, parse_stamp
from alarmsources.fields.words import folded

Shape = Literal["stamp", "date", "clock", "number"]

_SAMPLE_ROWS = 120
_MOST_COUNTED = 50
# With fewer rows than these, it says nothing that a column counts upwards, or that it never repeats a value.
_ROWS_TO_SHOW_COUNTING, _ROWS_TO_SHOW_UNIQUENESS = 5, 20
_TRUTH_VALUES = {"true", "false", "yes", "no", "y", "n", "on", "off"}


class Column:
    """Several choices ask the same of a column, so each answer is worked out only once."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells, self.name, self.role = cells, cells.name, role_of(cells.name)

    @cached_property
    def samples(self) -> list[str]:
        """Values from all through it, none of them empty."""
        filled = self.cells.filter(self.cells != "")
        return filled.gather_every(len(filled) // _SAMPLE_ROWS + 1).to_list()

    @cached_property
    def commonest(self) -> list[str]:
        return commonest(self.cells)

    @cached_property
    def shape(self) -> Shape | None:
        """What most values are, if they may be times: a `date` or a `clock` is one without the other."""
        shapes = [_shape(value) for value in self.samples]
        best = max((each for each in get_args(Shape) if each in shapes), key=shapes.count, default=None)
        return best if shapes.count(None) <= len(shapes) / 2 else None

    @cached_property
    def middle(self) -> float:
        """The median, in a column whose shape is `number`."""
        numbers = pl.Series(self.samples).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        return float(numbers.sort()[len(numbers) // 2])

    @cached_property
    def is_serial(self) -> bool:
        """Whether this looks like a serial number of occurrences, as `AlarmID` often is."""
        if len(self.cells) < _ROWS_TO_SHOW_UNIQUENESS or self._distinct < 0.95 * len(self.cells):
            return False
        return bool(self.cells.str.contains(r"^[0-9a-fA-F{}-]*$").all())

    @property
    def counts_rows(self) -> bool:
        steps = self.cells.cast(pl.Int64, strict=False).diff().slice(1).fill_null(0)
        return self.is_serial or (len(self.cells) >= _ROWS_TO_SHOW_COUNTING and (steps > 0).all())

    @cached_property
    def is_flag(self) -> bool:
        return all(folded(value) in _TRUTH_VALUES for value in self.samples)

    @cached_property
    def is_reading(self) -> bool:
        fractions = (re.fullmatch(r"[-+]?[0-9]*[.,][0-9]+", value) for value in self.samples)
        return "value" in squeezed(self.name) or any(fractions)

    @property
    def is_label(self) -> bool:
        """Whether the values recur and could name things, unlike times, readings and flags."""
        if self.is_flag or self.is_reading or self.shape not in (None, "number"):
            return False
        return self._distinct <= max(2, len(self.cells) / 2)

    @property
    def has_letters(self) -> bool:
        return any(map(str.isalpha, "".join(self.samples)))

    @cached_property
    def _distinct(self) -> int:
        return self.cells.n_unique()


def commonest(values: pl.Series) -> list[str]:
    """The commonest few, in that order."""
    counts = values.alias("value").value_counts().lazy().sort("count", "value", descending=[True, False])
    return counts.head(_MOST_COUNTED).collect()["value"].to_list()


def factorised(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct values, in the order in which they first come, and each row's place among them."""
    distinct = values.unique(maintain_order=True)
    return distinct, values.cast(pl.Enum(distinct)).to_physical()


def each_distinct(values: pl.Series, convert: Callable[[str], object]) -> pl.Series:
    """Applies to a column a rule that is written for one record, at the cost of its distinct values."""
    distinct = values.unique().to_list()
    converted = [convert(value) for value in distinct]
    return values if converted == distinct else values.replace_strict(distinct, converted)


def _shape(value: str) -> Shape | None:
    if stamp := parse_stamp(value, "dmy") or parse_stamp(value, "mdy") or parse_stamp(value, "ymd"):
        return "stamp" if stamp.has_clock else "date"
    if re.match(NUMBER, value):
        return "number"
    stamp = parse_stamp(f"2000-01-01 {value}", "ymd")
    return "clock" if stamp and stamp.has_clock else None
