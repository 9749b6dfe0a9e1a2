"""merge, replace and append, and what readers and other users of the target see."""

import pytest

from support.items import (
    COLUMNS,
    assert_same,
    both_modes,
    change,
    fill,
    fill_postgres,
    item,
    notes,
    pairs,
    some_pairs,
)


@some_pairs
@both_modes
@pytest.mark.parametrize("write", ["merge", "replace"])
def test_merge_and_replace_both_end_equal_to_the_source(rowtide, source, target, mode, write):
    fill(source, 30)
    rowtide.sync(source, target, write=write, **mode)
    source.insert("t", [item(31)])
    change(source, 1, "new", 32)
    source.delete("t", id=2)

    rowtide.sync(source, target, write=write, **mode)
    assert_same(source, target)


@some_pairs
def test_append_keeps_every_version_once_and_in_order(rowtide, source, target):
    fill(source, 2)
    rowtide.sync(source, target, cursor="ts", write="append")
    for seconds, value in ((3, "second"), (4, "third")):
        change(source, 1, value, seconds)
        rowtide.sync(source, target, cursor="ts", write="append")
    assert rowtide.sync(source, target, cursor="ts", write="append").counts("written") == (0,)

    history = target.values("t", "_rowtide_seq", "id", "v")
    assert len({sequence for sequence, _, _ in history}) == 4
    assert [value for _, number, value in history if number == 1] == ["v1", "second", "third"]
    assert None not in target.values("t", "_rowtide_op")


def test_change_column_takes_the_place_of_the_operation(rowtide, postgres, target):
    postgres.create("t", COLUMNS | {"born": "time"})
    postgres.insert("t", [item(1) | {"born": item(1)["ts"]}])
    flags = {"cursor": "ts", "created": "born", "write": "append", "change_column": "kind"}
    rowtide.sync(postgres, target, **flags)
    change(postgres, 1, "new", 5)

    rowtide.sync(postgres, target, **flags)
    assert target.values("t", "kind", "v") == [("CREATE", "v1"), ("UPDATE", "new")]
    assert target.columns("t") == {*COLUMNS, "born", "kind", "_rowtide_seq"}


@pairs("postgres-postgres", "postgres-mongodb", "sqlite-sqlite")
def test_keyless_table_is_copied_in_full_with_a_note(rowtide, source, target):
    source.create("t", COLUMNS, key=None)
    source.insert("t", [item(1), item(1), item(2)])
    rowtide.sync(source, target, cursor="ts")
    change(source, 2, "new", 9)

    result = rowtide.sync(source, target, cursor="ts")
    assert result.table()["mode"] == "full"
    assert "key" in notes(result)
    assert_same(source, target)


@pairs("postgres-postgres", "postgres-mongodb", "sqlite-sqlite")
def test_keyless_table_is_appended_by_cursor_with_its_twin_rows(rowtide, source, target):
    source.create("t", COLUMNS, key=None)
    source.insert("t", [item(1), item(2), item(2)])
    rowtide.sync(source, target, cursor="ts", write="append")
    source.insert("t", [item(2), item(3)])

    for written in (2, 0):
        result = rowtide.sync(source, target, cursor="ts", write="append")
        assert result.counts("mode", "written") == ("cursor", written)
    assert target.values("t", "id") == [1, 2, 2, 2, 3]


@pytest.mark.parametrize("key", ["PRIMARY KEY (id)", None], ids=["keyed", "keyless"])
def test_readers_see_old_or_new_rows_during_a_replace(rowtide, postgres, sql_target, key):
    fill_postgres(postgres, 40_000)
    if not key:
        postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
    rowtide.sync(postgres, sql_target)
    postgres.execute("DELETE FROM t WHERE id <= 10000; UPDATE t SET v = 'new'")
    look = "SELECT count(*), count(*) FILTER (WHERE v = 'new') FROM t"

    seen = set(sql_target.query(look))
    job = rowtide.start("sync", postgres, sql_target)
    job.wait_until(lambda: seen.update(sql_target.query(look)) or not job.running)
    job.wait()
    assert seen | set(sql_target.query(look)) == {(40_000, 0), (30_000, 30_000)}


@both_modes
def test_indexes_views_and_extra_columns_survive(rowtide, sqlite, sql_target, mode):
    fill(sqlite, 3)
    rowtide.sync(sqlite, sql_target, **mode)
    sql_target.add_column("t", "remark", "text", "mine")
    sql_target.execute("CREATE INDEX by_value ON t (v)")
    sql_target.execute("CREATE VIEW remarks AS SELECT id, v, remark FROM t")
    change(sqlite, 1, "new", 9)
    sqlite.delete("t", id=2)

    rowtide.sync(sqlite, sql_target, **mode)
    rowtide.resync(sqlite, sql_target, table="t", **mode)
    rowtide.verify(sqlite, sql_target, **mode)
    assert sql_target.values("remarks", "id", "v", "remark") == [
        (1, "new", "mine"),
        (3, "v3", "mine"),
    ]
    assert sql_target.has_table("by_value")


def test_grants_survive_a_replace(rowtide, sqlite, postgres):
    fill(sqlite, 3)
    rowtide.sync(sqlite, postgres)
    postgres.execute("GRANT SELECT ON t TO PUBLIC")
    change(sqlite, 1, "new", 9)

    rowtide.sync(sqlite, postgres)
    rowtide.resync(sqlite, postgres, table="t")
    assert postgres.scalar("SELECT has_table_privilege('public', 't', 'SELECT')")


@both_modes
def test_indexes_and_extra_fields_of_a_collection_survive(rowtide, postgres, mongodb, mode):
    fill(postgres, 2)
    rowtide.sync(postgres, mongodb, **mode)
    mongodb.add_column("t", "remark", "text", "mine")
    index = mongodb.db.t.create_index("v")
    change(postgres, 1, "new", 9)

    rowtide.sync(postgres, mongodb, **mode)
    assert mongodb.values("t", "v", "remark") == [("new", "mine"), ("v2", "mine")]
    assert index in mongodb.db.t.index_information()


def test_run_with_nothing_new_rewrites_no_row(rowtide, source, postgres):
    fill(source, 20)
    rowtide.sync(source, postgres, cursor="ts")
    versions = "SELECT id, xmin::text, ctid::text FROM t ORDER BY id"
    before = postgres.query(versions)

    rowtide.sync(source, postgres, cursor="ts")
    assert postgres.query(versions) == before
