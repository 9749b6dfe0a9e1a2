"""Cursor mode finds what leaves no timestamp by comparing keys."""

from decimal import Decimal
from uuid import UUID

import pytest

from support import at
from support.items import POLL, assert_same, fill, item, notes, pairs, some_pairs

WORDS = ["a", "A", "á", "B", "b", "Z", "_", "a ", "", "10", "9", "ß", "\uffee", "🙂", "it's"]


def test_deleted_rows_leave_and_backdated_rows_arrive(rowtide, source, target):
    fill(source, 2000)
    rowtide.sync(source, target, **POLL)
    for number in (1, 1000, 2000):
        source.delete("t", id=number)
    source.insert("t", [item(number, seconds=-5) for number in (-1, 0, 5000)])

    assert rowtide.sync(source, target, **POLL).counts("written", "deleted") == (3, 3)
    assert_same(source, target)


def test_text_keys_that_engines_sort_differently(rowtide, source, target):
    kind = 'text COLLATE "en-x-icu"' if source.engine == "postgres" else "text"
    source.create("t", {"id": kind, "ts": "time"})
    source.insert("t", [{"id": word, "ts": at(n)} for n, word in enumerate(WORDS)])
    rowtide.sync(source, target, **POLL)
    for word in WORDS[::3]:
        source.delete("t", id=word)

    assert rowtide.sync(source, target, **POLL).counts("written", "deleted") == (0, 5)
    assert_same(source, target)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("uuid", lambda n: UUID(int=n * 2**123 + 7)),
        ("bytes", lambda n: bytes([n * 12, 0])),
        ("decimal", lambda n: Decimal(n) / 4),
        ("float", lambda n: n / 7),
        ("time", at),
        ("char(5)", str),
    ],
    ids=["uuid", "bytes", "decimal", "float", "time", "char"],
)
def test_keys_of_other_types(rowtide, postgres, target, kind, value):
    postgres.create("t", {"id": kind, "n": "int", "ts": "time"})
    postgres.insert("t", [{"id": value(n), "n": n, "ts": at(n)} for n in range(20)])
    rowtide.sync(postgres, target, **POLL)
    postgres.execute("DELETE FROM t WHERE n IN (3, 8)")

    assert rowtide.sync(postgres, target, **POLL).counts("written", "deleted") == (0, 2)
    assert target.values("t", "n") == postgres.values("t", "n")


@some_pairs
def test_composite_keys_whose_parts_run_together(rowtide, source, target):
    keys = [("a", "bc"), ("ab", "c"), ("abc", ""), ("bc", "a"), ("a,b", "c"), ("a", "b,c")]
    source.create("t", {"x": "text", "y": "text", "ts": "time"}, key=("x", "y"))
    source.insert("t", [{"x": x, "y": y, "ts": at(0)} for x, y in keys[:-1]])
    source.insert("t", [{"x": "newest", "y": "", "ts": at(9)}])
    rowtide.sync(source, target, **POLL)
    source.delete("t", x="a,b")
    source.insert("t", [{"x": "a", "y": "b,c", "ts": at(0)}])

    assert rowtide.sync(source, target, **POLL).counts("written", "deleted") == (1, 1)
    assert_same(source, target)


@some_pairs
def test_comparison_respects_since_and_until(rowtide, source, target):
    fill(source, 9)
    flags = POLL | {"since": "2024-03-01T00:00:02Z", "until": "2024-03-01T00:00:06Z"}
    rowtide.sync(source, target, **flags)
    source.delete("t", id=4)
    source.insert("t", [item(20, seconds=1), item(21, seconds=3), item(22, seconds=8)])
    source.update("t", {"v": "too new", "ts": at(30)}, id=5)

    rowtide.sync(source, target, **flags)
    assert target.values("t", "id", "v") == [(3, "v3"), (5, "v5"), (6, "v6"), (21, "v21")]


@some_pairs
def test_comparison_does_not_run_ahead_of_limit(rowtide, source, target):
    fill(source, 10)
    rowtide.sync(source, target, limit=4, **POLL)
    source.delete("t", id=2)
    rowtide.sync(source, target, limit=4, **POLL)
    assert target.values("t", "id") == [1, 3, 4, 5, 6, 7, 8]


def test_delete_check_spaces_the_looks_and_says_so(rowtide, postgres, target):
    fill(postgres, 3)
    for _ in range(2):
        rowtide.sync(postgres, target, delete_check="1h", **POLL)
    postgres.delete("t", id=1)

    skipped = rowtide.sync(postgres, target, delete_check="1h", **POLL)
    assert target.count("t") == 3
    assert "delete" in notes(skipped)
    rowtide.sync(postgres, target, delete_check="0s", **POLL)
    assert_same(postgres, target)


@some_pairs
@pytest.mark.parametrize("mode", [{}, POLL], ids=["full", "cursor"])
def test_soft_delete_marks_a_row_once_and_unmarks_it_on_return(rowtide, source, target, mode):
    flags = mode | {"deletes": "soft", "change_column": "change"}
    fill(source, 3)
    rowtide.sync(source, target, **flags)
    source.delete("t", id=1)

    assert rowtide.sync(source, target, **flags).counts("deleted") == (1,)
    marked = target.rows("t")
    assert [row["_deleted_at"] is not None for row in marked] == [True, False, False]
    assert (marked[0]["v"], marked[0]["change"]) == ("v1", "DELETE")
    assert rowtide.sync(source, target, **flags).counts("written", "deleted") == (0, 0)
    assert target.rows("t") == marked
    rowtide.verify(source, target, **flags)

    source.insert("t", [item(1)])
    rowtide.sync(source, target, **flags)
    assert target.values("t", "_deleted_at") == [None] * 3


@pairs("postgres-postgres", "sqlite-mongodb")
def test_source_emptied_to_the_last_row_empties_a_small_target(rowtide, source, target):
    fill(source, 3)
    rowtide.sync(source, target, **POLL)
    source.delete("t")
    assert rowtide.sync(source, target, **POLL).counts("deleted") == (3,)
    assert target.count("t") == 0
