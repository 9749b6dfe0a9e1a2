"""The target follows the source's columns and tables, and never loses one."""

from decimal import Decimal

import pytest

from support import at
from support.items import COLUMNS, POLL, assert_same, both_modes, change, fill, item, pairs
from support.runner import ANY, REFUSED

modes = pytest.mark.parametrize("mode", [{}, POLL], ids=["full", "cursor"])


@modes
@pytest.mark.parametrize("source", ["postgres", "sqlite"], indirect=True)
def test_new_column_arrives_with_its_values_for_old_rows(rowtide, source, target, mode):
    fill(source, 3)
    rowtide.sync(source, target, **mode)
    source.execute("ALTER TABLE t ADD tier integer DEFAULT 4")
    source.insert("t", [item(4) | {"tier": 9}])

    rowtide.sync(source, target, **mode)
    assert target.values("t", "tier") == [4, 4, 4, 9]


@modes
@pytest.mark.parametrize(
    ("before", "after", "small", "large"),
    [
        ("int2", "int8", 1, 2**60),
        ("varchar(2)", "varchar(40)", "ab", "much longer than before"),
        (
            "numeric(4,1)",
            "numeric(30,10)",
            Decimal("1.5"),
            Decimal("12345678901234567890.0123456789"),
        ),
        ("int4", "numeric(12,2)", 1, Decimal("0.25")),
    ],
    ids=["integer", "text", "decimal", "integer-to-decimal"],
)
def test_types_widen(rowtide, postgres, sql_target, mode, before, after, small, large):
    postgres.create("t", COLUMNS | {"v": before})
    postgres.insert("t", [item(1, small)])
    rowtide.sync(postgres, sql_target, **mode)
    postgres.execute(f"ALTER TABLE t ALTER v TYPE {after}")
    postgres.insert("t", [item(2, large)])

    rowtide.sync(postgres, sql_target, **mode)
    assert [type(large)(row["v"]) for row in sql_target.rows("t")] == [small, large]
    rowtide.verify(postgres, sql_target, **mode)


@both_modes
def test_narrowed_type_leaves_the_target_wide(rowtide, database, mode):
    source, target = database("postgres"), database("postgres")
    fill(source, 2)
    rowtide.sync(source, target, **mode)
    source.execute("ALTER TABLE t ALTER id TYPE int2, ALTER v TYPE varchar(5)")
    source.insert("t", [item(3)])

    rowtide.sync(source, target, **mode)
    assert target.column_types("t").items() >= {"id": "bigint", "v": "text"}.items()
    assert_same(source, target)


@modes
def test_dropped_column_stays_with_its_values(rowtide, postgres, target, mode):
    postgres.create("t", COLUMNS | {"v": "text NOT NULL"})
    postgres.insert("t", [item(1), item(2)])
    rowtide.sync(postgres, target, **mode)
    postgres.drop_column("t", "v")
    postgres.update("t", {"ts": at(5)}, id=1)
    postgres.insert("t", [{"id": 3, "ts": at(6)}])

    rowtide.sync(postgres, target, **mode)
    assert target.values("t", "id", "v") == [(1, "v1"), (2, "v2"), (3, None)]
    rowtide.verify(postgres, target, **mode)


@modes
@pairs("postgres-postgres", "postgres-mongodb", "sqlite-sqlite")
def test_renamed_column_stops_the_table_and_names_the_remedy(rowtide, source, target, mode):
    source.create("t", {"id": "int", "cost": "int", "ts": "time"})
    source.insert("t", [{"id": 1, "cost": 10, "ts": at(1)}])
    fill(source, 1, "other")
    rowtide.sync(source, target, **mode)
    source.execute("ALTER TABLE t RENAME cost TO fee")
    source.insert("t", [{"id": 2, "fee": 20, "ts": at(2)}])
    source.insert("other", [item(2)])

    result = rowtide.sync(source, target, expect=REFUSED, **mode)
    assert all(word in result.text for word in ("cost", "fee", "rename"))
    assert target.rows("t") == [{"id": 1, "cost": 10, "ts": at(1)}]
    assert_same(source, target, "other")

    tables = {"t": {"rename": {"fee": "cost"}}}
    rowtide.sync(rowtide.pipeline(source, target, name=source.name, defaults=mode, tables=tables))
    assert target.values("t", "cost") == [10, 20]


@modes
def test_type_that_cannot_be_followed_stops_the_table(rowtide, database, mode):
    source, target = database("postgres"), database("postgres")
    source.create("t", COLUMNS | {"shipped": "date"})
    source.insert("t", [item(1) | {"shipped": "2024-01-01"}])
    rowtide.sync(source, target, **mode)
    before = target.rows("t")
    source.execute("ALTER TABLE t ALTER shipped TYPE boolean USING true")

    assert "shipped" in rowtide.sync(source, target, expect=REFUSED, **mode).text
    assert target.rows("t") == before


def test_on_schema_change_fail_leaves_the_target_as_it_is(rowtide, postgres, target):
    fill(postgres, 2)
    rowtide.sync(postgres, target, on_schema_change="fail", **POLL)
    postgres.add_column("t", "tier", "int", 4)
    change(postgres, 1, "new", 9)

    result = rowtide.sync(postgres, target, on_schema_change="fail", expect=REFUSED, **POLL)
    assert "tier" in result.text
    assert target.rows("t") == [item(1), item(2)]
    rowtide.sync(postgres, target, **POLL)
    assert_same(postgres, target)


def test_table_made_anew_under_its_old_name_is_followed(rowtide, source, sqlite):
    fill(source, 5)
    rowtide.sync(source, sqlite, **POLL)
    source.drop("t")
    source.create("t", COLUMNS)
    source.insert("t", [item(7, seconds=0)])

    rowtide.sync(source, sqlite, **POLL)
    assert_same(source, sqlite)


def test_changed_primary_key_never_merges_rows(rowtide, postgres, target):
    fill(postgres, 2)
    rowtide.sync(postgres, target, **POLL)
    postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, v)")
    postgres.insert("t", [item(1, "twin", seconds=9)])

    result = rowtide.sync(postgres, target, expect=ANY, **POLL)
    assert target.rows("t") == (postgres.rows("t") if result.status == 0 else [item(1), item(2)])


def test_follow_picks_up_new_tables_and_columns(rowtide, source, sqlite):
    fill(source, 1, "sales_a")
    job = rowtide.follow(source, sqlite, table="sales_*", interval="50ms", **POLL)
    job.wait_until(lambda: sqlite.count("sales_a"))

    fill(source, 1, "unrelated")
    fill(source, 2, "sales_b")
    source.add_column("sales_a", "tier", "int", 4)
    change(source, 1, "new", 9, "sales_a")
    job.wait_until(lambda: sqlite.count("sales_b") and sqlite.values("sales_a", "tier") == [4], 90)
    job.terminate()
    assert sqlite.tables() == {"sales_a", "sales_b"}
