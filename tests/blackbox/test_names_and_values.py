"""Names keep their spelling and values their meaning, whatever the target."""

import json
from datetime import datetime, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from bson import Decimal128, ObjectId

from support import at
from support.items import assert_same, both_modes, fill, item, notes, some_pairs
from support.runner import ANY, REFUSED


@some_pairs
def test_awkward_names_keep_their_spelling_and_their_data(rowtide, source, target):
    table = 'Order "Items"; drop--é'
    names = ["unit cost", "unit-cost", "UnitCost", "unit_cost", "select", 'a"b', "it's?", "名前"]
    source.create(table, {"Key Col": "int", "ts": "time"} | dict.fromkeys(names, "int"), "Key Col")
    row = {name: number for number, name in enumerate(names)}
    for number in (1, 2):
        source.insert(table, [{"Key Col": number, "ts": at(number)} | row])
        rowtide.sync(source, target, cursor="ts")
    source.delete(table, **{"Key Col": 1})

    rowtide.sync(source, target, cursor="ts")
    assert target.tables() == {table}
    assert_same(source, target, table)
    rowtide.verify(source, target, cursor="ts")


def test_typed_name_matches_in_any_case_when_that_is_unambiguous(rowtide, source, sqlite):
    source.create("Orders", {"Id": "int", "Updated": "time", "Secret": "text"}, key="Id")
    source.insert("Orders", [{"Id": 1, "Updated": at(1), "Secret": "x"}])
    result = rowtide.sync(source, sqlite, table="ORDERS", cursor="updated", exclude="SECRET")
    assert result.table("Orders")["mode"] == "cursor"
    assert sqlite.rows("Orders") == [{"Id": 1, "Updated": at(1)}]


def test_exact_name_wins_and_an_ambiguous_one_is_refused(rowtide, postgres, mongodb):
    fill(postgres, 1, "Orders")
    fill(postgres, 2, "orders")
    result = rowtide.sync(postgres, mongodb, table="ORDERS", expect=REFUSED)
    assert "Orders" in result.text
    assert "orders" in result.text

    rowtide.sync(postgres, mongodb, table="Orders")
    assert mongodb.tables() == {"Orders"}


def test_other_schemas_are_kept_or_become_a_prefix(rowtide, postgres, target):
    postgres.execute("CREATE SCHEMA hr")
    fill(postgres, 1, ("hr", "t"))
    fill(postgres, 2)
    rowtide.sync(postgres, target)

    other = ("hr", "t") if target.engine == "postgres" else "hr_t"
    assert {table: target.count(table) for table in target.tables()} == {"t": 2, other: 1}


def test_default_schema_goes_to_the_default_schema(rowtide, database):
    source, target = database("postgres"), database("postgres")
    for side, schema in ((source, "app"), (target, "mirror")):
        side.execute(f"CREATE SCHEMA {schema}")
        side.execute(f"ALTER DATABASE {side.name} SET search_path = {schema}")
    fill(source, 2, ("app", "t"))
    rowtide.sync(source, target)
    assert target.tables() == {("mirror", "t")}


@pytest.mark.parametrize("names", [[("hr", "t"), "hr_t"], ["Sales", "sales"]])
def test_two_sources_for_one_target_name_are_an_error(rowtide, postgres, sqlite, names):
    postgres.execute("CREATE SCHEMA hr")
    for name in names:
        fill(postgres, 1, name)
    result = rowtide.sync(postgres, sqlite, expect=REFUSED)
    assert all((name if isinstance(name, str) else ".".join(name)) in result.text for name in names)
    assert sqlite.tables() == set()


def test_longest_table_names_keep_their_own_rows_through_a_merge(rowtide, sqlite, postgres):
    tables = ["w" * 62 + "1", "w" * 62 + "2"]
    for table in tables:
        fill(sqlite, 1, table)
    rowtide.sync(sqlite, postgres, cursor="ts")
    for number, table in enumerate(tables, 2):
        sqlite.insert(table, [item(number)])

    rowtide.sync(sqlite, postgres, cursor="ts")
    for table in tables:
        assert_same(sqlite, postgres, table)


def test_columns_that_the_target_would_cut_to_one_name_are_not_merged(rowtide, sqlite, postgres):
    names = ["c" * 63 + "1", "c" * 63 + "2"]
    sqlite.create("t", dict.fromkeys(["id", *names], "int"))
    sqlite.insert("t", [{"id": 0, names[0]: 1, names[1]: 2}])
    result = rowtide.sync(sqlite, postgres, expect=ANY)
    if result.status == 0:
        assert postgres.query("SELECT * FROM t") == [(0, 1, 2)]
    else:
        assert all(name in result.text for name in names)
        assert postgres.count("t") == 0


def test_empty_text_null_and_their_lookalikes_stay_apart(rowtide, source, target):
    texts = ["", None, "NULL", "\\N", " ", "null", "007", "1e3"]
    source.create("t", {"id": "int", "v": "text"})
    source.insert("t", [{"id": number, "v": text} for number, text in enumerate(texts)])
    rowtide.sync(source, target)
    assert target.values("t", "id", "v") == list(enumerate(texts))


def test_numbers_arrive_digit_for_digit(rowtide, postgres, target):
    postgres.create("t", {"id": "int", "n": "numeric", "f": "float", "j": "jsonb"})
    big = 9007199254740995
    numbers = [Decimal("4e-20"), Decimal("98765432109876543210.0123456789")]
    if target.engine != "mongodb":  # Decimal128 ends at 34 digits.
        numbers.append(Decimal(10**40 + 1))
    row = {"f": 0.30000000000000004, "j": json.dumps({"k": big})}
    postgres.insert("t", [row | {"id": big + i, "n": n} for i, n in enumerate(numbers)])
    rowtide.sync(postgres, target)

    for i, found in enumerate(target.rows("t")):
        assert (found["id"], Decimal(found["n"])) == (big + i, numbers[i])
        assert found["f"] == Decimal("0.30000000000000004")
        assert (json.loads(found["j"]) if target.engine == "sqlite" else found["j"]) == {"k": big}
    assert target.count("t") == len(numbers)
    rowtide.verify(postgres, target)


def test_scale_is_not_guessed_from_early_rows(rowtide, postgres, target):
    postgres.create("t", {"id": "int", "n": "numeric"})
    postgres.execute("INSERT INTO t SELECT n, n FROM generate_series(1, 5000) n")
    postgres.execute("INSERT INTO t VALUES (5001, 7.125)")
    rowtide.sync(postgres, target)
    assert Decimal(target.rows("t")[-1]["n"]) == Decimal("7.125")


def test_types_are_the_same_between_equal_engines(rowtide, database):
    source, target = database("postgres"), database("postgres")
    kinds = ["int2", "varchar(7)", "numeric(9,3)", "timestamp(2)", "uuid", "inet", "int4[]", "json"]
    source.create("t", {"id": "int4"} | {f"c{i}": kind for i, kind in enumerate(kinds)})
    rowtide.sync(source, target)
    assert target.column_types("t") == source.column_types("t")


def test_fractions_beyond_the_targets_precision_are_cut_and_announced(rowtide, postgres, mongodb):
    postgres.create("t", {"id": "int", "seen_at": "time"})
    postgres.insert("t", [{"id": 1, "seen_at": at(1.999999)}])
    assert "cut" in rowtide("check", postgres, mongodb).text

    assert "seen_at" in notes(rowtide.sync(postgres, mongodb))
    assert mongodb.values("t", "seen_at") == [at(1.999)]
    rowtide.verify(postgres, mongodb)
    assert rowtide.sync(postgres, mongodb).counts("written") == (0,)


def test_sqlite_gets_iso_times_and_long_decimals_as_text(rowtide, postgres, sqlite):
    postgres.create("t", {"id": "int", "ts": "time", "d": "date", "n": "numeric(20,2)"})
    postgres.execute("""INSERT INTO t VALUES
        (1, '2024-03-01 02:00:00.000001+02', '2024-03-01', 123456789012345678.91)""")
    rowtide.sync(postgres, sqlite)

    (row,) = sqlite.raw_rows("t")
    assert (row["d"], row["n"]) == ("2024-03-01", "123456789012345678.91")
    assert sqlite.scalar("SELECT datetime(ts) FROM t") == "2024-03-01 00:00:00"
    assert sqlite.values("t", "ts") == [at(0.000001)]


def test_mongodb_gets_the_key_as_id_and_native_values(rowtide, postgres, mongodb):
    columns = {"id": "int", "ts": "time", "n": "decimal", "b": "bytes", "j": "jsonb"}
    postgres.create("t", columns)
    postgres.insert("t", [{"id": 7, "ts": at(1), "n": "1.50", "b": b"\0", "j": '{"a": [1, {}]}'}])
    postgres.create("pair", {"b": "text", "a": "int"}, key=("a", "b"))
    postgres.insert("pair", [{"a": 1, "b": "x"}])
    rowtide.sync(postgres, mongodb)

    assert mongodb.raw_rows("t") == [
        {"_id": 7, "id": 7, "ts": at(1), "n": Decimal128("1.50"), "b": b"\0", "j": {"a": [1, {}]}}
    ]
    assert mongodb.raw_rows("pair") == [{"_id": {"a": 1, "b": "x"}, "a": 1, "b": "x"}]


@both_modes
def test_documents_arrive_unchanged_in_mongodb(rowtide, database, mode):
    source, target = database("mongodb"), database("mongodb")
    source.db.t.insert_one({"z": [1, {"y": None}], "ts": at(1), "u": UUID(int=5), "gone": 1})
    source.db.t.insert_one({"_id": "text", "ts": at(2), "m": Decimal128("2.50")})
    rowtide.sync(source, target, **mode)
    source.db.t.update_one({"gone": 1}, {"$unset": {"gone": ""}, "$set": {"ts": at(3)}})

    rowtide.sync(source, target, **mode)
    assert sorted(map(repr, target.raw_rows("t"))) == sorted(map(repr, source.raw_rows("t")))


@both_modes
def test_documents_become_rows_with_late_and_retyped_fields(rowtide, mongodb, sql_target, mode):
    first, second = ObjectId(), ObjectId()
    mongodb.db.t.insert_one({"_id": first, "ts": at(1), "n": 1, "nested": {"a": [1, 2]}})
    rowtide.sync(mongodb, sql_target, **mode)
    born = datetime(1970, 1, 2, tzinfo=timezone.utc)
    mongodb.db.t.insert_one({"_id": second, "ts": at(2), "n": "n/a", "born": born})

    rowtide.sync(mongodb, sql_target, **mode)
    assert sql_target.values("t", "_id", "born") == [(str(first), None), (str(second), born)]
    assert {str(value).strip('"') for value in sql_target.values("t", "n")} == {"1", "n/a"}
    nested = sql_target.values("t", "nested")[1]
    assert (json.loads(nested) if isinstance(nested, str) else nested) == {"a": [1, 2]}
