"""Target tables that the user made beforehand, with constraints of their own."""

import pytest

from support import at
from support.items import COLUMNS, assert_same, both_modes, change, fill, item
from support.runner import FAILED, REFUSED

# Parents sort after their children, so that the alphabet is the wrong order to load them in.
FAMILY = {
    "z_country": {},
    "m_city": {"parent": "bigint NOT NULL REFERENCES z_country (id)"},
    "a_street": {"parent": "bigint NOT NULL REFERENCES m_city (id)"},
}


@both_modes
def test_foreign_keys_hold_through_inserts_and_deletes(rowtide, sqlite, sql_target, mode):
    for table, reference in FAMILY.items():
        sqlite.create(table, COLUMNS | dict.fromkeys(reference, "int"))
        sql_target.create(table, COLUMNS | reference)

    def add_family(number):
        for table, reference in FAMILY.items():
            sqlite.insert(table, [item(number) | dict.fromkeys(reference, number)])

    add_family(1)
    add_family(2)
    rowtide.sync(sqlite, sql_target, **mode)
    add_family(3)
    sqlite.update("m_city", {"parent": 3, "ts": at(9)}, id=2)
    sqlite.delete("z_country", id=2)
    for table in FAMILY:
        sqlite.delete(table, id=1)

    rowtide.sync(sqlite, sql_target, **mode)
    for table in FAMILY:
        assert_same(sqlite, sql_target, table)


@both_modes
def test_row_may_refer_to_a_later_row_of_its_own_table(rowtide, postgres, sql_target, mode):
    postgres.create("t", COLUMNS | {"boss": "int"})
    postgres.insert("t", [item(n) | {"boss": 5000} for n in range(1, 5001)])
    sql_target.create("t", COLUMNS | {"boss": "bigint REFERENCES t (id)"})
    rowtide.sync(postgres, sql_target, **mode)
    assert_same(postgres, sql_target)


@both_modes
def test_update_of_a_parent_does_not_cascade_to_the_users_rows(rowtide, sqlite, postgres, mode):
    fill(sqlite, 2)
    postgres.create("t", COLUMNS | {"v": "text UNIQUE"})
    rowtide.sync(sqlite, postgres, **mode)
    postgres.execute("CREATE TABLE mine (id bigint REFERENCES t ON DELETE CASCADE)")
    postgres.execute("INSERT INTO mine VALUES (1), (2)")
    change(sqlite, 1, "v2", 8)
    change(sqlite, 2, "v1", 9)

    result = rowtide.sync(sqlite, postgres, expect=(0, FAILED), **mode)
    assert postgres.values("mine", "id") == [1, 2]
    assert (postgres.rows("t") == sqlite.rows("t")) == (result.status == 0)


@both_modes
def test_unique_values_may_swap_or_pass_to_a_new_row(rowtide, sqlite, target, mode):
    fill(sqlite, 3)
    target.create("t", COLUMNS | {"v": "text UNIQUE"})
    if target.engine == "mongodb":
        target.db.t.create_index("v", unique=True)
    rowtide.sync(sqlite, target, **mode)
    change(sqlite, 1, "v2", 8)
    change(sqlite, 2, "v1", 9)
    rowtide.sync(sqlite, target, **mode)
    assert_same(sqlite, target)

    sqlite.delete("t", id=3)
    sqlite.insert("t", [item(10, "v3")])
    rowtide.sync(sqlite, target, **mode)
    assert_same(sqlite, target)


def test_row_that_breaks_a_check_is_not_passed_over(rowtide, sqlite, sql_target):
    fill(sqlite, 2)
    sql_target.create("t", COLUMNS | {"v": "text CONSTRAINT polite CHECK (v <> 'rude')"})
    flags = {"cursor": "ts", "lookback": "0s", "deletes": "keep"}
    rowtide.sync(sqlite, sql_target, **flags)
    sqlite.insert("t", [item(3, "rude"), item(4)])
    for _ in range(2):
        assert "polite" in rowtide.sync(sqlite, sql_target, expect=FAILED, **flags).text

    sqlite.update("t", {"v": "sorry"}, id=3)
    rowtide.sync(sqlite, sql_target, **flags)
    assert_same(sqlite, sql_target)


@both_modes
def test_own_types_order_and_defaults_of_the_target_are_kept(rowtide, sqlite, postgres, mode):
    fill(sqlite, 2)
    sqlite.update("t", {"v": None}, id=2)
    columns = {"ts": "time", "tag": "text DEFAULT 'mine'", "v": "varchar(20) DEFAULT 'x'"}
    postgres.create("t", columns | {"id": "integer"})
    before = postgres.column_types("t")

    rowtide.sync(sqlite, postgres, **mode)
    assert postgres.rows("t") == [row | {"tag": "mine"} for row in sqlite.rows("t")]
    assert postgres.column_types("t") == before
    rowtide.verify(sqlite, postgres, **mode)


def test_identity_and_generated_columns_of_the_target_are_respected(rowtide, database):
    source, target = database("postgres"), database("postgres")
    generated = {
        "id": "bigint GENERATED ALWAYS AS IDENTITY",
        "loud": "text GENERATED ALWAYS AS (upper(v)) STORED",
    }
    for side in (source, target):
        side.create("t", COLUMNS | generated)
    source.insert("t", [item(5), item(7)])
    rowtide.sync(source, target, cursor="ts")
    change(source, 5, "new", 9)

    rowtide.sync(source, target, cursor="ts")
    assert_same(source, target)


@pytest.mark.parametrize("key", [None, "v"])
def test_target_without_the_key_never_gets_a_row_twice(rowtide, sqlite, sql_target, key):
    fill(sqlite, 2)
    sql_target.create("t", COLUMNS, key=key)
    for seconds in (8, 9):
        change(sqlite, 1, f"at {seconds}", seconds)
        result = rowtide.sync(sqlite, sql_target, cursor="ts", expect=(0, *REFUSED))
        assert sql_target.rows("t") == (sqlite.rows("t") if result.status == 0 else [])


@pytest.mark.parametrize("mode", [{}, {"cursor": "ts"}, {"mode": "log"}], ids=str)
def test_foreign_keys_that_form_a_cycle_are_loaded(rowtide, database, mode):
    source, target = database("postgres"), database("postgres")
    for side in source, target:
        side.create("team", COLUMNS | {"lead": "int"})
        side.create("member", COLUMNS | {"team": "bigint NOT NULL"})
    target.execute("ALTER TABLE member ADD FOREIGN KEY (team) REFERENCES team")
    target.execute("ALTER TABLE team ADD FOREIGN KEY (lead) REFERENCES member")

    for number in 1, 2:
        source.insert("team", [item(number)])
        source.insert("member", [item(number) | {"team": number}])
        source.update("team", {"lead": number}, id=number)
        rowtide.sync(source, target, **mode)
        assert_same(source, target, "team")
        assert_same(source, target, "member")
