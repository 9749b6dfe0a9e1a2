"""Under `deletes: keep`, `deletes: soft` or `write: append`, nothing removes a target row."""

import pytest

from support.items import COLUMNS, both_modes, fill, item
from support.runner import ANY, FAILED, OK

archives = pytest.mark.parametrize(
    "archive",
    [{"deletes": "keep"}, {"deletes": "soft"}, {"write": "append"}],
    ids=["keep", "soft", "append"],
)


@archives
@both_modes
def test_no_command_or_change_of_settings_removes_a_row(rowtide, postgres, target, archive, mode):
    flags = archive | mode

    def survives(command, expect=OK, **more):
        rowtide(command, postgres, target, expect=expect, **flags | more)
        assert set(target.values("t", "id")) >= {1, 2, 3, 4}, (command, more)

    fill(postgres, 4)
    survives("sync")
    postgres.delete("t", id=1)
    survives("sync")
    survives("resync", ANY, table="t")
    survives("resync", ANY, table="t", where="id < 3")
    survives("verify", ANY, repair=True)
    survives("rewind", ANY, table="t", to="2020-01-01")
    survives("sync")
    survives("sync", where="id > 3")
    survives("sync", ANY, transform="v=upper")
    survives("sync", ANY, key="v")
    survives("sync", ANY, mode="full")

    postgres.execute("TRUNCATE t")
    survives("sync", ANY, allow_mass_delete=True)
    postgres.drop("t")
    postgres.create("t", COLUMNS | {"more": "int"})
    postgres.insert("t", [item(9)])
    survives("sync", ANY)
    survives("drop")
    survives("sync", ANY)


@pytest.mark.parametrize("deletes", ["keep", "soft"])
def test_write_replace_does_not_override_the_archive(rowtide, sqlite, target, deletes):
    fill(sqlite, 3)
    rowtide.sync(sqlite, target, deletes=deletes)
    sqlite.delete("t", id=1)
    rowtide.sync(sqlite, target, deletes=deletes, write="replace", expect=ANY)
    assert target.values("t", "id") == [1, 2, 3]


@archives
def test_keyless_archive_keeps_its_rows(rowtide, sqlite, target, archive):
    sqlite.create("t", COLUMNS, key=None)
    sqlite.insert("t", [item(1), item(2)])
    rowtide.sync(sqlite, target, expect=ANY, **archive)
    before = target.values("t", "id")
    sqlite.delete("t", id=1)

    result = rowtide.sync(sqlite, target, expect=ANY, **archive)
    assert set(target.values("t", "id")) == set(before)
    assert before == [1, 2] or "key" in result.text


@both_modes
def test_kept_rows_are_no_difference_and_new_ones_still_arrive(rowtide, source, sqlite, mode):
    fill(source, 3)
    rowtide.sync(source, sqlite, deletes="keep", **mode)
    source.delete("t", id=1)
    source.insert("t", [item(4)])

    rowtide.sync(source, sqlite, deletes="keep", **mode)
    assert sqlite.rows("t") == [item(number) for number in (1, 2, 3, 4)]
    rowtide.verify(source, sqlite, deletes="keep", **mode)


def test_unique_value_that_passes_to_a_new_row_does_not_evict_the_old(rowtide, sqlite, sql_target):
    fill(sqlite, 2)
    sql_target.create("t", COLUMNS | {"v": "text UNIQUE"})
    rowtide.sync(sqlite, sql_target, cursor="ts", deletes="keep")
    sqlite.delete("t", id=1)
    sqlite.insert("t", [item(3, "v1")])

    rowtide.sync(sqlite, sql_target, cursor="ts", deletes="keep", expect=FAILED)
    assert sql_target.values("t", "id") == [1, 2]
