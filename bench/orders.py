"""The benchmark's table, and checks of its copies that do not rely on Rowtide."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from bench.databases import Database, PostgresDatabase
from bench.measure import require

# Each column's type, and its value in row n.
COLUMNS = {
    "id": ("bigint NOT NULL", "n"),
    "customer_id": ("integer", "n * 7919 % 100000"),
    "status": ("text", "(ARRAY['new', 'paid', 'shipped', 'returned'])[1 + n % 4]"),
    "total": ("numeric(12,2)", "n * 37 % 1000000 / 100.0"),
    "quantity": ("smallint", "1 + n % 20"),
    "weight": ("float8", "n % 9973 / 7.0::float8"),
    "gift": ("boolean", "n % 11 = 0"),
    "token": ("uuid", "md5(n::text)::uuid"),
    "note": ("text", "CASE WHEN n % 5 > 0 THEN 'Leave at door ' || md5((-n)::text) END"),
    "due": ("date", "date '2024-01-01' + (n % 700)::int"),
    "created_at": ("timestamptz", "timestamptz '2024-01-01Z' + n * interval '1 s'"),
    "updated_at": ("timestamptz NOT NULL", "timestamptz '2024-01-02Z' + n * interval '1 s'"),
}
DEFINITION = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
SAMPLED_ROWS = 10_000


def insert(first: object, last: object, table: str = "orders", stamp: str = "") -> str:
    """The statement that adds these ids, with `stamp` as their updated_at if it is given."""
    values = [value for _, value in COLUMNS.values()]
    values[-1] = stamp or values[-1]
    series = f"generate_series(({first})::bigint, {last}) n"
    return f"INSERT INTO {table} SELECT {', '.join(values)} FROM {series}"


def create(database: PostgresDatabase, rows: int, table: str = "orders") -> None:
    database.execute(f"CREATE TABLE {table} ({DEFINITION})")
    database.execute(insert(1, rows, table))
    database.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
    database.execute(f"CREATE INDEX ON {table} (updated_at)")
    database.execute(f"VACUUM (FREEZE, ANALYZE) {table}")


def check_equal(source: PostgresDatabase, *copies: PostgresDatabase, table: str = "orders") -> None:
    """Every value of every row, by a sum of hashes that each server computes."""
    row = f"ROW({', '.join(COLUMNS)})"
    digest = f"SELECT (count(*), sum(hash_record_extended({row}, 0)))::text FROM {table}"
    expected = source.scalar(digest)
    for copy in copies:
        require(copy.scalar(digest) == expected, f"{table} in {copy.url} is not as in the source")


def check_converted(source: PostgresDatabase, copy: Database) -> None:
    """Across engines: the count, and every value of rows spread over the table."""
    count = source.count()
    require(copy.count() == count, f"{copy.url} does not have {count} rows")
    ids = range(1, count + 1, count // SAMPLED_ROWS | 1)
    for expected, found in zip(source.rows(ids), copy.rows(ids), strict=True):
        for name, value in expected.items():
            same = _same(value, found.get(name))
            require(same, f"{name} of row {expected['id']} is {found.get(name)!r}, not {value!r}")


def _same(expected: Any, found: Any) -> bool:
    if isinstance(expected, datetime):
        return expected == datetime.fromisoformat(str(found).replace("Z", "+00:00"))
    if isinstance(expected, date):
        return str(found).startswith(expected.isoformat())
    if isinstance(expected, Decimal | UUID):
        return expected == type(expected)(str(found))
    return bool(expected == found)
