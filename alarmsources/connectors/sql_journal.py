"""The few questions that are put to an alarm journal, through SQLAlchemy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import sqlalchemy as sql

from alarmbus.errors import FdepError
from alarmbus.settings.bridge import SqlSettings
from alarmbus.settings.source import SourceSettings
from alarmsources.connectors.base import SourceUnavailable
from alarmsources.fields.records import Record

_IGNITION_TABLE = "alarm_events"
# Left alone, libpq waits minutes for a host that is gone, and hours if it went during a query.
_LIBPQ_PATIENCE = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}


class SqlJournal:
    """Ranges are of the rising column: above `after` and up to `through`, where None is no bound.

    Ask inside `connected`.
    """

    def __init__(self, settings: SqlSettings, source: SourceSettings) -> None:
        table = settings.table or (_IGNITION_TABLE if source.format == "ignition" else None)
        rising: sql.ColumnClause[Any] = sql.column(settings.column)
        if settings.query:
            # SQLAlchemy would take `:name` for a parameter, and a last comment would swallow the bracket.
            query = settings.query.strip().rstrip(";").replace(":", r"\:") + "\n"
            self._origin: sql.FromClause = sql.text(query).columns(rising).subquery("journal")
        elif table:
            schema, _, name = table.rpartition(".")
            self._origin = sql.table(name, rising, schema=schema or None).alias("journal")
        else:
            raise FdepError("bad settings: bridge.sql: set table or query")
        self._rising = self._origin.c[settings.column]
        url = _url(settings)
        self._engine = _engine(url)
        self.address = sql.URL.create(url.get_backend_name(), None, None, url.host, url.port, url.database)
        self.identity = f"{self.address} {settings.query or table} {settings.column}"
        self._connection: sql.Connection

    @contextmanager
    def connected(self) -> Iterator[None]:
        """One transaction, which is never committed. Raises SourceUnavailable."""
        try:
            with self._engine.connect() as self._connection:
                yield
        except sql.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            raise SourceUnavailable(f"cannot read the SQL journal at {self.address}: {cause}") from None

    def rows(self, after: Any, through: Any = None, most: int | None = None) -> list[tuple[Any, Record]]:
        """Each with its value of the rising column, lowest first."""
        result = self._connection.execute(self._selection(after, through).limit(most))
        names = list(result.keys())[:-1]
        return [(row[-1], dict(zip(names, row, strict=False))) for row in result.all()]

    def all_rows(self) -> Iterator[Record]:
        """The driver never holds the whole journal."""
        result = self._connection.execute(self._selection(None, None).execution_options(yield_per=20_000))
        names = list(result.keys())[:-1]
        return (dict(zip(names, row, strict=False)) for row in result)

    def count(self, after: Any, through: Any) -> int:
        counting = sql.select(sql.func.count()).select_from(self._origin).where(*self._within(after, through))
        return self._connection.execute(counting).scalar_one()

    def value_from_end(self, places: int) -> Any:
        """Of the row so many places before the last, or None if there are not that many."""
        newest = sql.select(self._rising).where(self._rising.is_not(None)).order_by(self._rising.desc())
        return self._connection.execute(newest.offset(places).limit(1)).scalar()

    def close(self) -> None:
        self._engine.dispose()

    def _selection(self, after: Any, through: Any) -> Any:
        everything: Any = sql.select(sql.text("journal.*"), self._rising.label("fdep_rising"))
        return everything.where(*self._within(after, through)).order_by(self._rising)

    def _within(self, after: Any, through: Any) -> list[sql.ColumnElement[bool]]:
        lower = self._rising.is_not(None) if after is None else self._rising > _bound(after)
        return [lower] if through is None else [lower, self._rising <= _bound(through)]


def _bound(value: Any) -> sql.BindParameter[Any]:
    """The value goes back to the driver just as it came, with no cast guessed from its Python type."""
    return sql.bindparam(None, value, type_=sql.types.NullType())


def _url(settings: SqlSettings) -> sql.URL:
    try:
        url = sql.make_url(settings.url.get_secret_value())
    except (sql.exc.ArgumentError, ValueError):
        url = None
    # An unescaped @ in a password leaves the rest of it in the host, which errors name.
    if url is None or "@" in f"{url.host}" or (url.host and "@" in f"{url.database}"):
        raise FdepError(
            "bad settings: bridge.sql.url: should be like postgresql://USER@HOST/DATABASE or sqlite:///FILE, "
            "with any password in bridge.sql.password"
        )
    return url.set(password=settings.password.get_secret_value()) if settings.password else url


def _engine(url: sql.URL) -> sql.Engine:
    options: dict[str, Any] = {"pool_pre_ping": True}
    if url.drivername == "postgresql":
        url = url.set(drivername="postgresql+psycopg")
    if url.drivername.startswith("postgresql+psycopg"):
        url = url.set(query=_LIBPQ_PATIENCE | dict(url.query))
        options["execution_options"] = {"postgresql_readonly": True}
        # A prepared `SELECT *` fails once the table has gained a column.
        options["connect_args"] = {"prepare_threshold": None} if url.drivername.endswith("psycopg") else {}
    elif url.get_backend_name() == "sqlite":
        # A misspelt file must not be created, and a replaced one must be opened anew.
        file = url.database if "uri" in url.query else f"file:{quote(url.database or '')}"
        url = url.set(database=file).update_query_dict({"mode": "ro", "uri": "true"})
        options = {"poolclass": sql.NullPool}
    try:
        return sql.create_engine(url, **options)
    except sql.exc.ArgumentError as error:
        raise FdepError(f"bad settings: bridge.sql.url: {error}") from None
    except ImportError as error:
        raise FdepError(f"the driver for {url.drivername} is not installed: {error}") from None
