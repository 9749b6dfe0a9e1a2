"""Tables that change their shape, name or partitions while PostgreSQL's log is read."""

import pytest

from support.log import LogPipeline, is_streaming, published, rows_as_text
from support.runner import REFUSED

PARTITIONED = """
    CREATE TABLE t (id int, part int, v text {key}) PARTITION BY LIST (part);
    CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
    CREATE TABLE t2 (v text, part int NOT NULL, id int NOT NULL);
    ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2);
    INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b');"""
KEYED = PARTITIONED.format(key=", PRIMARY KEY (id, part)")
KEYLESS = PARTITIONED.format(key="") + (
    "ALTER TABLE t1 REPLICA IDENTITY FULL; ALTER TABLE t2 REPLICA IDENTITY FULL"
)
either_partitioning = pytest.mark.parametrize("tables", [KEYED, KEYLESS], ids=["keyed", "keyless"])


@pytest.fixture
def log(rowtide, postgres, sql_target):
    return LogPipeline(rowtide, postgres, sql_target)


@pytest.fixture
def costs(log):
    log.sync("CREATE TABLE t (id int PRIMARY KEY, cost int); INSERT INTO t VALUES (1, 10)")
    return log


def start(log):
    job = log.follow()
    job.wait_until(lambda: is_streaming(log.source))
    return job


def test_added_column_brings_its_default_to_old_rows(rowtide, postgres, target):
    log = LogPipeline(rowtide, postgres, target)
    log.sync("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    log.sync(
        "INSERT INTO t VALUES (3)",
        "ALTER TABLE t ADD tier int DEFAULT 4",
        "INSERT INTO t VALUES (2, 9)",
    )
    assert target.values("t", "id", "tier") == [(1, 4), (2, 9), (3, 4)]


def test_columns_change_in_the_middle_of_a_followed_transaction(costs):
    job = start(costs)
    costs.source.execute("""
        INSERT INTO t VALUES (2, 20);
        ALTER TABLE t ADD tier int DEFAULT 4, ADD span interval;
        INSERT INTO t VALUES (3, 30, 9, '2 days');
        ALTER TABLE t ALTER cost TYPE bigint;
        INSERT INTO t VALUES (4, 5000000000, 9, NULL)""")
    expected = [(1, 10, 4), (2, 20, 4), (3, 30, 9), (4, 5000000000, 9)]
    job.wait_until(lambda: costs.target.values("t", "id", "cost", "tier") == expected)
    assert costs.target.query("SELECT CAST(span AS text) FROM t WHERE id = 3") == [("2 days",)]
    job.terminate()


def test_history_has_each_change_once_across_a_new_column(rowtide, postgres, sqlite):
    log = LogPipeline(rowtide, postgres, sqlite, write="append")
    log.sync("CREATE TABLE t (id int PRIMARY KEY)")
    job = start(log)
    postgres.execute(
        "INSERT INTO t VALUES (1), (2); ALTER TABLE t ADD a int[]; INSERT INTO t VALUES (3, '{3}')"
    )
    job.wait_until(lambda: sqlite.count("t") >= 3)
    job.terminate()
    assert sqlite.values("t", "id", "a") == [(1, None), (2, None), (3, "[3]")]


def test_backlog_older_than_a_dropped_column_lands_in_the_right_columns(costs):
    costs.sync(
        "ALTER TABLE t ADD gone int[], ADD note text",
        "INSERT INTO t VALUES (2, 20, '{1}', 'two')",
        "ALTER TABLE t DROP gone",
        "INSERT INTO t VALUES (3, 30, 'three')",
    )
    assert costs.target.values("t", "id", "cost", "note") == [
        (1, 10, None),
        (2, 20, "two"),
        (3, 30, "three"),
    ]


@pytest.mark.parametrize("following", [False, True])
def test_renamed_column_stops_the_run_by_name(costs, following):
    job = start(costs) if following else None
    costs.source.execute("ALTER TABLE t RENAME cost TO fee; INSERT INTO t VALUES (2, 20)")
    run = job.wait(REFUSED, 30) if job else costs.sync(expect=REFUSED)
    assert "fee" in run.text
    assert costs.target.rows("t") == [{"id": 1, "cost": 10}]


def test_schema_change_can_be_made_to_fail(rowtide, postgres, sqlite):
    log = LogPipeline(rowtide, postgres, sqlite, on_schema_change="fail")
    log.sync("CREATE TABLE t (id int PRIMARY KEY)")
    run = log.sync("ALTER TABLE t ADD extra int; INSERT INTO t VALUES (1, 1)", expect=REFUSED)
    assert "extra" in run.text
    assert sqlite.count("t") == 0


def test_new_enum_label_arrives_while_following(log):
    log.sync("CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE t (id int PRIMARY KEY, m mood)")
    job = start(log)
    log.source.execute("ALTER TYPE mood ADD VALUE 'sad'")
    log.source.execute("INSERT INTO t VALUES (1, 'sad')")
    job.wait_until(lambda: log.target.values("t", "m") == ["sad"], 20)
    job.terminate()


def test_rewritten_values_arrive(costs):
    costs.sync("INSERT INTO t VALUES (2, 20)", "ALTER TABLE t ALTER cost TYPE int USING cost + 1")
    assert costs.target.values("t", "cost") == [11, 21]


@pytest.mark.parametrize("removal", ["DROP TABLE t", "ALTER TABLE t RENAME TO retired"])
def test_table_made_again_replaces_the_old_one(costs, removal):
    costs.flags["table"] = "t"
    costs.sync(
        "INSERT INTO t VALUES (2, 20)",
        removal,
        "CREATE TABLE t (id int PRIMARY KEY, cost int); INSERT INTO t VALUES (3, 30)",
    )
    assert costs.target.values("t", "id") == [3]
    costs.sync("INSERT INTO t VALUES (4, 40)")
    assert costs.target.values("t", "id") == [3, 4]
    assert published(costs.source) == {"t"}


def test_new_table_is_copied_and_then_streamed(costs):
    costs.sync(
        "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)",
        "CREATE TABLE keyless (n int); ALTER TABLE keyless REPLICA IDENTITY FULL",
        "INSERT INTO keyless VALUES (1), (1); INSERT INTO t VALUES (2, 20)",
    )
    costs.assert_equal("t", "u", "keyless")
    run = costs.sync("INSERT INTO u VALUES (2); INSERT INTO keyless VALUES (1)")
    assert run.counts("read", table="u") == (1,)
    costs.assert_equal("t", "u", "keyless")


def test_table_added_during_an_open_transaction_loses_none_of_its_rows(costs):
    costs.source.execute("CREATE TABLE u (id int PRIMARY KEY)")
    writer = costs.source.connect()
    writer.execute("INSERT INTO u VALUES (1)")
    job = costs.rowtide.start("sync", *costs.ends, **costs.flags)
    job.wait_until(lambda: "u" in published(costs.source))
    writer.commit()
    job.wait()
    costs.sync()
    assert costs.target.values("u", "id") == [1]


def test_table_left_out_of_a_run_catches_up(costs):
    costs.sync("CREATE TABLE u (id int PRIMARY KEY)")
    costs.sync("INSERT INTO u VALUES (1); INSERT INTO t VALUES (2, 20)", table="t")
    costs.sync()
    costs.assert_equal("t", "u")


def test_inheriting_table_is_published_only_if_selected(rowtide, postgres, database):
    log = LogPipeline(rowtide, postgres, database("postgres"), table="t")
    log.sync("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (t)")
    log.sync("INSERT INTO heir VALUES (1); INSERT INTO t VALUES (2); UPDATE t SET id = id + 10")
    assert published(postgres) == {"t"}
    assert rows_as_text(log.target, "t") == [("(12)",)]


@either_partitioning
def test_partitions_arrive_as_one_table(log, tables):
    log.sync(tables)
    run = log.sync(
        "INSERT INTO t VALUES (3, 1, 'c'), (4, 2, 'd')",
        "UPDATE t SET part = 2 WHERE id = 1",
        "UPDATE t2 SET v = 'e' WHERE id = 2",
    )
    assert run.counts("read") == (5,)
    assert log.target.tables() == {"t"}
    log.assert_equal("t")
    log.sync("TRUNCATE t; INSERT INTO t VALUES (5, 1, 'f')")
    assert log.target.values("t", "id") == [5]


@either_partitioning
@pytest.mark.parametrize("change", ["TRUNCATE t1", "ALTER TABLE t DETACH PARTITION t1"])
def test_rows_leave_with_their_partition(log, tables, change):
    log.flags["table"] = "t"
    log.sync(tables)
    log.sync("INSERT INTO t VALUES (3, 1, 'c'), (4, 2, 'd')", change)
    assert log.target.values("t", "id") == [2, 4]


@either_partitioning
def test_later_partition_takes_updates_and_arrives(log, tables):
    log.sync(tables)
    log.source.execute("CREATE TABLE t3 PARTITION OF t FOR VALUES IN (3)")
    log.source.execute("INSERT INTO t VALUES (3, 3, 'c'); UPDATE t SET v = 'd'")
    if tables is KEYLESS:
        assert 'ALTER TABLE "public"."t3" REPLICA IDENTITY FULL' in log.sync(expect=REFUSED).stderr
        log.source.execute("UPDATE t SET v = 'e'; ALTER TABLE t3 REPLICA IDENTITY FULL")
    log.sync()
    log.sync("INSERT INTO t VALUES (4, 3, 'f')")
    log.assert_equal("t")
