"""A value that the target cannot hold stops the table or is set aside; it is never bent to fit."""

import pytest

from support import at
from support.items import COLUMNS, POLL, assert_same, both_modes, change, every_mode, fill, item
from support.runner import ANY, FAILED


@pytest.fixture
def orders(sqlite):
    """Row 777 holds a NUL, which PostgreSQL's text cannot."""
    sqlite.create("orders", {"id": "int", "remark": "text", "ts": "time"})
    remarks = {776: "fine", 777: "m\0n", 778: "mn"}
    sqlite.insert("orders", [{"id": n, "remark": text, "ts": at(n)} for n, text in remarks.items()])
    return sqlite


@both_modes
def test_fail_names_table_key_column_and_reason(rowtide, orders, postgres, mode):
    for _ in range(2):
        result = rowtide.sync(orders, postgres, expect=FAILED, **mode)
        assert all(word in result.text for word in ("orders", "777", "remark", "U+0000"))

    orders.update("orders", {"remark": "mended"}, id=777)
    rowtide.sync(orders, postgres, **mode)
    assert_same(orders, postgres, "orders")


@pytest.mark.parametrize("mode", [{}, POLL], ids=["full", "cursor"])
@pytest.mark.parametrize("stamp", [777, 900], ids=["unstamped", "stamped"])
def test_rejected_row_is_kept_once_and_arrives_when_mended(rowtide, orders, postgres, mode, stamp):
    flags = mode | {"on_bad_row": "reject"}
    assert rowtide.sync(orders, postgres, **flags).counts("written", "rejected") == (2, 1)
    rowtide.sync(orders, postgres, **flags)
    (reject,) = postgres.raw_rows("_rowtide_rejects")
    assert all(word in repr(reject) for word in ("orders", "777", "remark", "U+0000"))
    assert postgres.values("orders", "id") == [776, 778]
    rowtide.verify(orders, postgres, **flags)

    orders.update("orders", {"remark": "mended", "ts": at(stamp)}, id=777)
    assert rowtide.sync(orders, postgres, **flags).counts("written", "rejected") == (1, 0)
    assert_same(orders, postgres, "orders")


def test_keys_that_differ_only_by_a_nul_never_merge(rowtide, sqlite, postgres):
    sqlite.create("t", {"code": "text", "n": "int"}, key="code")
    sqlite.insert("t", [{"code": "mn", "n": 1}, {"code": "m\0n", "n": 2}])
    assert "code" in rowtide.sync(sqlite, postgres, expect=FAILED).text

    rowtide.sync(sqlite, postgres, on_bad_row="reject")
    assert postgres.rows("t") == [{"code": "mn", "n": 1}]


@both_modes
def test_rejected_update_does_not_delete_the_row(rowtide, sqlite, postgres, mode):
    fill(sqlite, 2)
    rowtide.sync(sqlite, postgres, on_bad_row="reject", **mode)
    change(sqlite, 1, "m\0n", 9)

    result = rowtide.sync(sqlite, postgres, on_bad_row="reject", **mode)
    assert result.counts("rejected", "deleted") == (1, 0)
    assert postgres.rows("t") == [item(1), item(2)]


@pytest.mark.parametrize("source", ["postgres", "sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "narrow", "good", "bad"),
    [
        ("text", "varchar(3)", "abc", "abcd"),
        ("int", "smallint", 32767, 32768),
        ("decimal", "numeric(12,1)", "1.50", "1.55"),
        ("text", "integer", "12", "twelve"),
        ("text", "text NOT NULL", "a", None),
    ],
    ids=["length", "range", "scale", "syntax", "null"],
)
def test_value_that_does_not_fit_a_users_column(rowtide, source, postgres, kind, narrow, good, bad):
    source.create("t", {"id": "int", "amount": kind})
    source.insert("t", [{"id": 1, "amount": good}, {"id": 2, "amount": bad}])
    postgres.create("t", {"id": "int", "amount": narrow})
    assert "amount" in rowtide.sync(source, postgres, expect=FAILED).text

    assert rowtide.sync(source, postgres, on_bad_row="reject").counts("rejected") == (1,)
    assert postgres.values("t", "id") == [1]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("numeric", "1" * 41),
        ("timestamptz", "infinity"),
        ("timestamptz", "-infinity"),
        ("date", "infinity"),
    ],
)
def test_value_that_mongodb_cannot_hold_is_never_clamped(rowtide, postgres, mongodb, kind, value):
    postgres.create("t", {"id": "int", "odd": kind})
    postgres.insert("t", [{"id": 1, "odd": value}])
    result = rowtide.sync(postgres, mongodb, expect=ANY)
    if result.status == 0:
        assert mongodb.values("t", "odd") == [value]
    else:
        assert "odd" in result.text
        assert mongodb.count("t") == 0


def test_row_too_large_for_a_document_is_rejected(rowtide, postgres, mongodb):
    postgres.create("t", COLUMNS)
    postgres.insert("t", [item(1), item(2, "x" * 17_000_000), item(3)])
    rowtide.sync(postgres, mongodb, expect=FAILED)

    assert rowtide.sync(postgres, mongodb, on_bad_row="reject").counts("rejected") == (1,)
    assert mongodb.values("t", "id") == [1, 3]
    assert mongodb.count("_rowtide_rejects") == 1


@every_mode
def test_rejected_row_that_is_deleted_leaves_the_list(rowtide, postgres, database, mode):
    copy = database("postgres")
    options = {"types": "v=varchar(3)", "on_bad_row": "reject", **mode}
    fill(postgres, 3)
    rowtide.sync(postgres, copy, **options)
    postgres.execute("UPDATE t SET v = 'longer' WHERE id < 3")
    rowtide.sync(postgres, copy, **options)
    postgres.delete("t", id=1)
    rowtide.sync(postgres, copy, **options)
    assert copy.values("_rowtide_rejects", "row_key") == ['{"id": 2}']


def test_resync_gets_past_a_bad_version_in_the_log(rowtide, postgres, database):
    copy = database("postgres")
    options = {"types": "v=varchar(3)", "mode": "log"}
    fill(postgres, 2)
    rowtide.sync(postgres, copy, **options)
    change(postgres, 1, "longer", 9)
    assert "`resync`" in rowtide.sync(postgres, copy, expect=FAILED, **options).text
    postgres.add_column("t", "z", "int", 1)  # Keeps the two versions from being collapsed.
    change(postgres, 1, "ok", 10)
    rowtide.resync(postgres, copy, table="t", **options)
    assert_same(postgres, copy)
