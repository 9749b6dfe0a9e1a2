"""What Rowtide refuses to do unasked, and what makes it copy a table again."""

import pytest

from support.items import (
    COLUMNS,
    assert_same,
    both_modes,
    change,
    fill,
    item,
    notes,
    pairs,
    some_pairs,
)
from support.runner import ANY, DIFFERS, FAILED, REFUSED


@pytest.fixture
def occupied(sqlite, target):
    """The target has a table of that name, with one row in common and one of its own."""
    fill(sqlite, 2)
    target.create("t", COLUMNS)
    target.insert("t", [item(2, "theirs"), item(9, "theirs")])
    return target


@both_modes
def test_table_with_rows_of_others_is_refused_untouched(rowtide, sqlite, occupied, mode):
    for command in ("sync", "sync", "check"):
        result = rowtide(command, sqlite, occupied, expect=REFUSED, **mode)
        assert "--write merge" in result.text
        assert "--write replace" in result.text
    rowtide.resync(sqlite, occupied, table="t", expect=REFUSED, **mode)
    rowtide.verify(sqlite, occupied, repair=True, expect=(*REFUSED, DIFFERS), **mode)
    assert occupied.rows("t") == [item(2, "theirs"), item(9, "theirs")]


@both_modes
def test_write_merge_adopts_a_table_and_keeps_its_other_rows(rowtide, sqlite, occupied, mode):
    for _ in range(2):
        rowtide.sync(sqlite, occupied, write="merge", **mode)
        assert occupied.rows("t") == [item(1), item(2), item(9, "theirs")]
    rowtide.verify(sqlite, occupied, write="merge", **mode)


def test_adopted_rows_stay_when_a_later_run_omits_write_merge(rowtide, sqlite, occupied):
    rowtide.sync(sqlite, occupied, write="merge", cursor="ts")
    rowtide.sync(sqlite, occupied, cursor="ts", expect=ANY)
    assert occupied.values("t", "id") == [1, 2, 9]


def test_write_replace_adopts_a_table(rowtide, sqlite, occupied):
    rowtide.sync(sqlite, occupied, write="replace")
    assert_same(sqlite, occupied)


def test_first_run_and_init_say_that_deletes_are_mirrored(rowtide, postgres, sqlite):
    fill(postgres, 1)
    assert "deletes: apply" in rowtide("init", postgres, sqlite).stdout
    result = rowtide.sync(postgres, sqlite, cursor="ts")
    assert "delete" in notes(result) + result.stderr


def test_pipelines_share_a_table_only_if_none_removes_rows(rowtide, database, target):
    east, west = database("sqlite"), database("sqlite")
    fill(east, 2)
    west.create("t", COLUMNS)
    west.insert("t", [item(3)])
    keeping = {"write": "merge", "deletes": "keep"}
    for source in (east, west, east):
        rowtide.sync(source, target, **keeping)
    assert target.values("t", "id") == [1, 2, 3]

    for removing in ({"write": "replace"}, {"write": "merge", "deletes": "apply"}):
        assert east.name in rowtide.sync(west, target, expect=REFUSED, **removing).text
    assert target.values("t", "id") == [1, 2, 3]


def test_table_of_a_pipeline_that_removes_rows_cannot_be_joined(rowtide, database, target):
    east, west = database("sqlite"), database("sqlite")
    fill(east, 2)
    fill(west, 3)
    rowtide.sync(east, target)
    assert east.name in rowtide.sync(west, target, write="merge", expect=REFUSED).text
    assert_same(east, target)


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("sync", {}),
        ("sync", {"cursor": "ts"}),
        ("resync", {"cursor": "ts", "table": "t"}),
        ("verify", {"repair": True}),
    ],
    ids=["copy", "comparison", "resync", "repair"],
)
def test_mass_delete_leaves_the_table_alone(rowtide, sqlite, target, command, flags):
    fill(sqlite, 1002)
    rowtide.sync(sqlite, target, cursor=flags.get("cursor"))
    before = target.rows("t")
    sqlite.execute("DELETE FROM t WHERE id > 500")

    assert "--allow-mass-delete" in rowtide(command, sqlite, target, expect=FAILED, **flags).text
    assert target.rows("t") == before
    rowtide(command, sqlite, target, allow_mass_delete=True, **flags)
    assert_same(sqlite, target)


@both_modes
@pytest.mark.parametrize(("rows", "kept"), [(1000, 0), (1002, 501)])
def test_small_table_or_exactly_half_is_no_mass_delete(rowtide, sqlite, postgres, mode, rows, kept):
    fill(sqlite, rows)
    rowtide.sync(sqlite, postgres, **mode)
    sqlite.execute("DELETE FROM t WHERE id > ?", [kept])
    rowtide.sync(sqlite, postgres, **mode)
    assert postgres.count("t") == kept


def test_mass_delete_guard_covers_keyless_tables(rowtide, sqlite, target):
    sqlite.create("t", COLUMNS, key=None)
    sqlite.insert("t", map(item, range(1002)))
    rowtide.sync(sqlite, target)
    sqlite.delete("t")
    assert "--allow-mass-delete" in rowtide.sync(sqlite, target, expect=FAILED).text
    assert target.count("t") == 1002


@some_pairs
def test_another_source_under_the_same_name_is_refused(rowtide, source, target, database):
    other = database(source.engine)
    fill(source, 3)
    fill(other, 1)
    rowtide.sync(source, target, name="shop")

    assert "shop" in rowtide.sync(other, target, name="shop", expect=REFUSED).text
    assert_same(source, target)


def test_source_that_is_its_own_target_is_refused(rowtide, source):
    fill(source, 3)
    alias = source.url.replace("127.0.0.1", "localhost")
    if source.engine == "sqlite":
        alias = f"sqlite:./{source.path.name}"
    for target in (source, alias):
        rowtide.sync(source, target, write="replace", expect=REFUSED)
    assert source.all_tables() == {"t"}
    assert source.rows("t") == [item(1), item(2), item(3)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"where": "id > 20"}, {"where": "id > 1"}),
        ({"columns": ["id", "ts"]}, {"columns": ["id", "ts", "v"]}),
        ({"key": "id"}, {"key": "v"}),
        ({"cursor": "ts"}, {"cursor": "id"}),
        ({}, {"transform": {"v": "upper"}}),
        ({"transform": {"v": "hash"}}, {"transform": {"v": "hash"}, "mask_key": "another key"}),
    ],
    ids=["where", "columns", "key", "cursor", "transform", "mask_key"],
)
def test_changed_setting_copies_the_table_again(rowtide, postgres, target, database, before, after):
    def sync(destination, keys):
        keys = {"cursor": "ts", "lookback": "0s", "delete_check": "1h"} | keys
        mask_key = keys.pop("mask_key", "the first key")
        rowtide.sync(rowtide.pipeline(postgres, destination, mask_key=mask_key, defaults=keys))

    fill(postgres, 30)
    sync(target, before)
    postgres.update("t", {"v": "unstamped"}, id=25)
    sync(target, after)

    fresh = database("sqlite")
    sync(fresh, after)
    assert_same(fresh, target)


@pytest.mark.parametrize("harm", ["drop", "delete"])
def test_dropped_or_emptied_target_table_is_copied_again(rowtide, postgres, target, harm):
    fill(postgres, 30)
    flags = {"cursor": "ts", "deletes": "keep", "lookback": "0s"}
    rowtide.sync(postgres, target, **flags)
    getattr(target, harm)("t")
    change(postgres, 1, "new", 40)

    rowtide.sync(postgres, target, **flags)
    assert_same(postgres, target)


@pairs("postgres-sqlite", "mongodb-postgres", "sqlite-mongodb")
def test_dropped_source_table_leaves_its_copy(rowtide, source, target):
    fill(source, 2, "gone")
    fill(source, 1)
    rowtide.sync(source, target)
    source.drop("gone")
    rowtide.sync(source, target, expect=ANY)
    assert target.count("gone") == 2


def test_password_appears_in_no_output_and_no_state(rowtide, postgres, target):
    fill(postgres, 3)
    reader = postgres.reader("Hq4@v/Canary")
    loud = {"cursor": "ts", "log_level": "trace"}
    results = [rowtide(command, reader, target, **loud) for command in ("check", "sync", "verify")]
    results += [
        rowtide("init", reader, target),
        rowtide("sync", reader, target, where="nonsense(", expect=REFUSED, **loud),
        rowtide("sync", reader.replace("Hq4", "Wrong"), target, expect=REFUSED, **loud),
        rowtide("status", reader, target, expect=ANY, **loud),
    ]
    assert "Canary" not in "".join(result.text for result in results) + target.dump()
