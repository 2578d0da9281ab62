"""Typed tables: Parquet, and the data frames of polars and pandas."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import polars as pl

from alarmbus.errors import FdepError
from alarmsources.files.table import TextTable, check_shape


def read_parquet(file: str, data: bytes) -> TextTable:
    try:
        scan = pl.scan_parquet(BytesIO(data))
        check_shape(file, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return _table(file, "Parquet", scan.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise FdepError(f"{file} is not a readable Parquet file: {error}") from None


def frame_table(frame: Any) -> TextTable:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _table("the data frame", "a table", frame.lazy().collect())
    if not hasattr(frame, "reset_index"):
        raise FdepError(f"expected a pandas or polars data frame, not {type(frame).__name__}")
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        frame = frame.reset_index(allow_duplicates=True)
    # polars' own conversion needs pyarrow, which pandas does not bring.
    columns = (_from_pandas(column).alias(str(name)) for name, column in frame.items())
    return _table("the data frame", "pandas", columns)


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy("float64", na_value=float("nan")))
    if column.dtype.kind == "M":
        zoned = column.dt.tz is not None
        times = pl.Series((column.dt.tz_convert(None) if zoned else column).to_numpy("datetime64[us]"))
        return times.dt.replace_time_zone("UTC") if zoned else times
    values = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series([None if missing else str(value) for value, missing in values], dtype=pl.String)


def _table(file: str, form: str, typed: Iterable[pl.Series]) -> TextTable:
    columns = [text for column in typed for text in _as_text(column)]
    return TextTable.of(file, form, [column.name for column in columns], columns)


def _as_text(column: pl.Series) -> Iterator[pl.Series]:
    kind = column.dtype
    if isinstance(kind, pl.Struct):
        for inner in column.struct.unnest():
            yield from _as_text(inner.alias(f"{column.name}.{inner.name}"))
    elif isinstance(kind, pl.Datetime):
        clock = column.dt.epoch("ms").cast(pl.Datetime("ms")).cast(pl.String)
        yield clock + "Z" if kind.time_zone else clock
    elif isinstance(kind, pl.Time | pl.Duration):
        yield column.dt.to_string("iso")
    elif kind.is_float():
        # A column of whole numbers turns into floats as soon as one is missing.
        yield column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif not kind.is_nested() and kind != pl.Object:
        yield column.cast(pl.String)
