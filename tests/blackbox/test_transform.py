"""Masking and cleansing. A masked value is found nowhere but in the source."""

import hashlib
import hmac
from datetime import date

import pytest

from support import at
from support.items import COLUMNS, assert_same, both_modes, change, fill, item, some_pairs
from support.runner import ANY, DIFFERS, FAILED, REFUSED

KEY = "a key for tests"


def keyed_hash(text):
    return hmac.new(KEY.encode(), text.encode(), hashlib.sha256).hexdigest()


def masking(rowtide, source, target, transform, **keys):
    defaults = {"transform": transform, **keys}
    return rowtide.pipeline(source, target, mask_key=KEY, defaults=defaults)


@some_pairs
def test_each_function_and_their_order(rowtide, source, target):
    cases = {
        "trimmed": (["trim"], " a b\t", "a b"),
        "lowered": (["lower"], "ÀB", "àb"),
        "raised": (["upper"], "àb", "ÀB"),
        "filled": (["default(n/a)"], None, "n/a"),
        "replaced": (["replace([0-9]+, N)"], "a1b22", "aNbN"),
        "nulled": (["null"], "secret", None),
        "hashed": (["trim", "lower", "hash"], " Ann ", keyed_hash("ann")),
        "unhashed": (["hash"], None, None),
    }
    source.create("t", {"id": "int"} | dict.fromkeys(cases, "text"))
    source.insert("t", [{"id": 1} | {name: case[1] for name, case in cases.items()}])
    file = masking(rowtide, source, target, {name: case[0] for name, case in cases.items()})

    rowtide.sync(file)
    assert target.values("t", *cases) == [tuple(case[2] for case in cases.values())]
    rowtide.verify(file)


def test_partial_masks_keep_only_what_they_promise(rowtide, postgres, target):
    postgres.create("t", {"id": "int", "card": "text", "mail": "text", "v": "text", "born": "date"})
    row = {"card": "9876-5555-1234", "mail": "annabel@example.org", "v": "secret"}
    postgres.insert("t", [row | {"id": 1, "born": date(1984, 7, 19)}])
    steps = {"card": "keep_last(4)", "mail": "email", "v": "redact", "born": "year"}
    rowtide.sync(masking(rowtide, postgres, target, steps))

    (found,) = target.rows("t")
    assert found["card"].endswith("1234")
    assert found["mail"].endswith("@example.org")
    assert "1984" in str(found["born"])
    assert not any(part in repr(found) for part in ("9876", "5555", "annabel", "secret", "7, 19"))


def test_hash_is_the_same_across_tables_types_and_engines(rowtide, source, target):
    source.create("users", {"id": "int"})
    source.insert("users", [{"id": 42}])
    source.create("orders", {"id": "int", "buyer": "text"})
    source.insert("orders", [{"id": 1, "buyer": "42"}])
    tables = {"users": {"transform": {"id": "hash"}}, "orders": {"transform": {"buyer": "hash"}}}

    rowtide.sync(rowtide.pipeline(source, target, mask_key=KEY, tables=tables))
    assert target.values("users", "id") == target.values("orders", "buyer") == [keyed_hash("42")]


def test_hash_refuses_to_run_without_a_key(rowtide, postgres, sqlite):
    fill(postgres, 1)
    assert "mask_key" in rowtide.sync(postgres, sqlite, transform="v=hash", expect=REFUSED).text
    assert sqlite.tables() == set()


def test_mask_for_a_column_that_no_table_has_is_an_error(rowtide, postgres, sqlite):
    fill(postgres, 1)
    assert "emial" in rowtide.sync(postgres, sqlite, transform="emial=redact", expect=REFUSED).text
    assert sqlite.count("t") == 0


@pytest.mark.parametrize("step", ["redact", "null", "keep_last(1)", "email"])
def test_mask_that_would_merge_keys_is_refused(rowtide, postgres, sqlite, step):
    postgres.create("t", {"login": "text"}, key="login")
    postgres.insert("t", [{"login": "ann@x.org"}, {"login": "amy@x.org"}])
    assert "login" in rowtide.sync(postgres, sqlite, transform=f"login={step}", expect=REFUSED).text
    assert sqlite.count("t") == 0


@both_modes
def test_hashed_key_still_finds_updates_and_deletes(rowtide, postgres, target, mode):
    fill(postgres, 3)
    file = masking(rowtide, postgres, target, {"id": "hash"}, **mode)
    rowtide.sync(file)
    change(postgres, 1, "new", 9)
    postgres.delete("t", id=2)
    postgres.insert("t", [item(4, seconds=-9000)])

    rowtide.sync(file)
    expected = [(keyed_hash(str(row["id"])), row["v"]) for row in postgres.rows("t")]
    assert target.values("t", "id", "v") == sorted(expected)
    rowtide.verify(file)


def test_masked_value_reaches_no_target_log_reject_or_state(rowtide, sqlite, target):
    sqlite.create("t", {"id": "text", "v": "text", "n": "int", "ts": "time"})
    rows = [{"id": f"Canary{n}", "v": "Canary", "n": n, "ts": at(0)} for n in range(5)]
    sqlite.insert("t", rows)
    sqlite.execute("UPDATE t SET v = CAST(x'43616e617279ff' AS TEXT) WHERE n = 3")
    sqlite.update("t", {"n": "not a number"}, n=4)
    steps = {"id": "hash", "v": "keep_last(2)"}
    file = masking(rowtide, sqlite, target, steps, cursor="ts", types={"n": "int"})

    def run(command, **flags):
        return rowtide(command, file, log_level="trace", **flags).text

    text = run("check", expect=ANY) + run("sync", expect=FAILED, limit=5)
    text += run("sync", on_bad_row="reject", limit=2) + target.dump()
    text += run("sync", on_bad_row="reject")
    assert target.count("_rowtide_rejects")
    target.delete("t", n=1)
    text += run("verify", on_bad_row="reject", expect=DIFFERS)
    text += run("verify", on_bad_row="reject", repair=True) + run("status", expect=ANY)
    text += target.dump()
    for secret in ("Canary", b"Canary".hex(), KEY):
        assert secret not in text


def test_masked_cursor_is_not_stored_as_the_position(rowtide, postgres, sqlite):
    postgres.create("t", {"id": "int", "ssn": "int"})
    postgres.insert("t", [{"id": 1, "ssn": 987654321}])
    file = masking(rowtide, postgres, sqlite, {"ssn": "hash"}, cursor="ssn")
    assert "987654321" not in rowtide.sync(file, expect=ANY).text + sqlite.dump()


def test_masked_field_does_not_survive_in_a_documents_key_or_copy(rowtide, database):
    source, target = database("mongodb"), database("mongodb")
    source.db.t.insert_many({"_id": n, "v": "Canary", "other": [n]} for n in range(3))
    source.db.t.insert_one({"_id": 9, "v": {"nested": "Canary"}})
    rowtide.sync(source, target, transform="v=redact")
    assert target.count("t") == 4
    assert "Canary" not in target.dump()


@both_modes
def test_mask_added_later_overwrites_the_clear_values(rowtide, postgres, target, mode):
    postgres.create("t", COLUMNS)
    postgres.insert("t", [item(number, "Canary") for number in range(50)])
    rowtide.sync(postgres, target, **mode)
    assert_same(postgres, target)

    rowtide.sync(postgres, target, transform="v=redact", **mode)
    assert target.count("t") == 50
    assert "Canary" not in target.dump()


def test_nested_value_is_hashed_alike_whatever_the_target(rowtide, database):
    source, documents, rows = database("mongodb"), database("mongodb"), database("sqlite")
    source.db.t.insert_many([{"_id": 1, "v": {"city": "Oslo"}}, {"_id": 2, "v": ["a", 1]}])
    for target in documents, rows:
        rowtide.sync(source, target, transform="v=hash", mask_key="a key of some length")
    assert sorted(d["v"] for d in documents.db.t.find()) == sorted(rows.values("t", "v"))
