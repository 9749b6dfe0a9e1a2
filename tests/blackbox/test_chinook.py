"""The Chinook sample database goes from SQLite to PostgreSQL to MongoDB, and stays in step."""

import sqlite3
from contextlib import closing

import pytest

from support import SAMPLE_DATA, at
from support.items import assert_same

CHINOOK = SAMPLE_DATA / "chinook" / "Chinook_Sqlite.sqlite"

BUSINESS_DAY = """
    UPDATE Track SET UnitPrice = 1.29, Composer = NULL, Changed = :now WHERE GenreId = 2;
    UPDATE Customer SET City = 'São João del-Rei', Changed = :now WHERE Country = 'Brazil';
    INSERT INTO Artist VALUES (1000, '坂本龍一', :now);
    INSERT INTO PlaylistTrack VALUES (2, 7, :now);
    DELETE FROM PlaylistTrack WHERE PlaylistId = 17;
    DELETE FROM InvoiceLine WHERE InvoiceId = 100;
    DELETE FROM Invoice WHERE InvoiceId = 100"""


@pytest.mark.skipif(not CHINOOK.exists(), reason="the Chinook sample database is not here")
def test_chinook_through_three_engines(rowtide, sqlite, postgres, mongodb):
    with closing(sqlite3.connect(f"{CHINOOK.as_uri()}?immutable=1", uri=True)) as original:
        original.backup(sqlite.connection)
    tables = sqlite.tables()
    for table in tables:
        sqlite.add_column(table, "Changed", "DATETIME", at(0))

    def sync():
        totals = []
        for source, target in ((sqlite, postgres), (postgres, mongodb)):
            entries = rowtide.sync(source, target, cursor="Changed").json["tables"]
            assert {entry["mode"] for entry in entries} == {"cursor"}
            assert target.tables() == tables
            for table in tables:
                assert_same(sqlite, target, table)
            rowtide.verify(source, target, cursor="Changed")
            totals.append(
                [sum(entry[name] for entry in entries) for name in ("written", "deleted")]
            )
        return totals

    assert sync() == [[15_607, 0]] * 2
    changes = [
        sqlite.connection.execute(statement, {"now": at(3600).isoformat()}).rowcount
        for statement in BUSINESS_DAY.split(";")
    ]
    assert sync() == [[sum(changes[:4]), sum(changes[4:])]] * 2
    assert sync() == [[0, 0]] * 2
