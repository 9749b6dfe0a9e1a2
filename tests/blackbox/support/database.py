"""One test's database, behind methods that mean the same on every engine."""

import re
from abc import ABC, abstractmethod
from datetime import date, datetime, timezone
from decimal import Decimal
from uuid import UUID

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?")


class Database(ABC):
    """A table that does not exist reads as empty, so that a test can wait for its rows."""

    engine: str
    name: str
    url: str

    def __str__(self):
        return self.url

    @abstractmethod
    def create(self, table, columns, key="id"):
        """`columns` maps names to int, float, decimal, bool, text, bytes, date, time (an instant)
        or a type of the engine's own. `key` is a name, a tuple of names or None."""

    @abstractmethod
    def insert(self, table, rows):
        """`rows` are dictionaries with the same names."""

    @abstractmethod
    def update(self, table, values, **where):
        """Sets `values` in the rows whose columns equal `where`."""

    @abstractmethod
    def delete(self, table, **where): ...

    @abstractmethod
    def drop(self, table): ...

    @abstractmethod
    def add_column(self, table, column, kind, value):
        """Existing rows get `value`, with no change to their cursor."""

    @abstractmethod
    def drop_column(self, table, column): ...

    @abstractmethod
    def raw_rows(self, table):
        """Rows as the engine's client returns them, in no order."""

    @abstractmethod
    def count(self, table): ...

    @abstractmethod
    def all_tables(self):
        """The set of all tables, Rowtide's own included."""

    @abstractmethod
    def close(self):
        """Ends the test's own connections."""

    def tables(self):
        return {table for table in self.all_tables() if "_rowtide" not in str(table)}

    def rows(self, table):
        """Sorted rows without `_id`, with values that are equal across engines."""
        raw = self.raw_rows(table)
        names = sorted(
            {name for row in raw for name in row} - {"_id"}, key=lambda n: (n != "id", n)
        )
        rows = [{name: normalise(row.get(name)) for name in names} for row in raw]
        return sorted(rows, key=lambda row: [_rank(value) for value in row.values()])

    def values(self, table, *columns):
        """Sorted values of one column, or tuples of several."""
        found = [
            tuple(normalise(row.get(name)) for name in columns) for row in self.raw_rows(table)
        ]
        found.sort(key=lambda values: [_rank(value) for value in values])
        return found if len(columns) > 1 else [value for (value,) in found]

    def columns(self, table):
        """The set of names in a table that has rows, without `_id`."""
        return {name for row in self.raw_rows(table) for name in row} - {"_id"}

    def dump(self):
        """Everything in the database as text, to search for what must not be there."""
        return repr({table: self.raw_rows(table) for table in self.all_tables()})


def key_columns(key):
    return (key,) if isinstance(key, str) else tuple(key or ())


def normalise(value):
    """Dates and times, ISO 8601 text too, become instants in UTC; fractions become decimals."""
    if isinstance(value, str) and ISO_TIME.fullmatch(value):
        value = _parse_time(value)
    if isinstance(value, datetime):
        return (
            value.astimezone(timezone.utc) if value.tzinfo else value.replace(tzinfo=timezone.utc)
        )
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=timezone.utc)
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, UUID):
        return str(value)
    return value.to_decimal() if hasattr(value, "to_decimal") else value


def _parse_time(text):
    # Before 3.11, Python reads neither Z nor a fraction of any length.
    padded = re.sub(r"\.(\d+)", lambda digits: "." + digits[1].ljust(6, "0")[:6], text)
    return datetime.fromisoformat(padded.replace("Z", "+00:00"))


def _rank(value):
    if isinstance(value, int) or (isinstance(value, Decimal) and not value.is_nan()):
        return (1, value)
    return (0, 0) if value is None else (2, str(value))
