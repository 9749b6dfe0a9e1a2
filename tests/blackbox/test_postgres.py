"""What is particular to PostgreSQL's tables, sessions and servers."""

from urllib.parse import urlsplit

import pytest

from support.runner import FAILED, REFUSED, USAGE


def numbers(database, table="t", count=3):
    database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, v text)")
    database.execute(f"INSERT INTO {table} SELECT n, n FROM generate_series(1, {count}) n")


def test_partitions_are_read_once_and_heirs_on_their_own(rowtide, postgres, sqlite):
    postgres.execute("""
        CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF whole DEFAULT;
        CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
        INSERT INTO whole VALUES (1), (11); INSERT INTO parent VALUES (1);
        INSERT INTO heir VALUES (1), (2);
        CREATE VIEW seen AS TABLE whole; CREATE MATERIALIZED VIEW kept AS TABLE whole;
        CREATE EXTENSION pg_buffercache""")
    rowtide.sync(postgres, sqlite)
    assert {name: sqlite.values(name, "id") for name in sqlite.tables()} == {
        "whole": [1, 11],
        "parent": [1],
        "heir": [1, 2],
        "seen": [1, 11],
        "kept": [1, 11],
    }


def test_attached_partition_brings_its_old_rows(rowtide, postgres, sqlite):
    postgres.execute("""
        CREATE TABLE old (id int PRIMARY KEY); INSERT INTO old VALUES (1);
        CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE new PARTITION OF t FOR VALUES FROM (10) TO (20); INSERT INTO t VALUES (11)""")
    options = {"table": "t", "cursor": "xmin", "deletes": "keep"}
    rowtide.sync(postgres, sqlite, **options)
    postgres.execute("ALTER TABLE t ATTACH PARTITION old FOR VALUES FROM (0) TO (10)")
    rowtide.sync(postgres, sqlite, **options)
    assert sqlite.values("t", "id") == [1, 11]


def test_partitioned_target_takes_a_copy_and_a_merge(rowtide, database):
    source, target = database("postgres"), database("postgres")
    numbers(source, count=200)
    target.execute("CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY HASH (id)")
    for n in range(2):
        target.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER {n})")
    rowtide.sync(source, target)
    source.execute("UPDATE t SET v = 'new'; DELETE FROM t WHERE id < 5")
    rowtide.sync(source, target)
    assert target.rows("t") == source.rows("t")


@pytest.mark.parametrize("count", [3, 200])
def test_identity_column_outside_the_key_takes_the_sources_values(rowtide, database, count):
    source, target = database("postgres"), database("postgres")
    numbers(source, count=count)
    source.execute("ALTER TABLE t ADD n int; UPDATE t SET n = id + 1000")
    target.execute("CREATE TABLE t (id int PRIMARY KEY, v text, n int GENERATED ALWAYS AS IDENTITY)")
    for change in ["SELECT", "UPDATE t SET v = 'new'", "UPDATE t SET n = -n"]:
        source.execute(change)
        rowtide.sync(source, target)
        assert target.rows("t") == source.rows("t")


def test_check_reports_row_security_and_each_missing_grant(rowtide, postgres, sqlite):
    numbers(postgres)
    postgres.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id = 1)")
    reader = postgres.reader()
    numbers(postgres, "hidden")
    report = rowtide.check(reader, sqlite, expect=REFUSED).text
    assert "BYPASSRLS" in report
    assert f"GRANT SELECT ON public.hidden TO {urlsplit(reader).username}" in report
    assert "BYPASSRLS" not in rowtide.check(postgres.reader(attributes="BYPASSRLS"), sqlite).text


def test_check_names_the_grant_that_a_target_lacks(rowtide, sqlite, postgres):
    sqlite.create("t", {"id": "int"})
    report = rowtide.check(sqlite, postgres.reader(), expect=REFUSED).text
    assert "GRANT USAGE, CREATE ON SCHEMA public" in report


def test_filter_is_read_in_the_servers_zone(rowtide, postgres, sqlite):
    postgres.execute(f"""
        ALTER DATABASE {postgres.name} SET TimeZone = 'Asia/Tokyo';
        CREATE TABLE t (id int PRIMARY KEY, at timestamptz, span tstzrange);
        INSERT INTO t SELECT n, at, tstzrange(at, NULL) FROM generate_series(13, 17) n,
          make_timestamptz(2025, 1, 1, n, 0, 0, 'UTC') at""")
    rowtide.sync(postgres, sqlite, where="at::date = '2025-01-02' -- in Tokyo")
    assert sqlite.values("t", "id") == [15, 16, 17]
    assert sqlite.scalar("SELECT span FROM t WHERE id = 15") == '["2025-01-01 15:00:00+00",)'


def test_urls_own_options_apply_and_the_servers_timeouts_do_not(rowtide, postgres, sqlite):
    postgres.execute(f"""
        CREATE SCHEMA app; CREATE VIEW app.slow AS SELECT 1 AS id FROM pg_sleep(0.4);
        ALTER DATABASE {postgres.name} SET statement_timeout = 200""")
    rowtide.sync(f"{postgres.url}?options=-csearch_path%3Dapp&slot=unused", sqlite)
    assert sqlite.values("slow", "id") == [1]


def test_error_of_the_server_quotes_no_value(rowtide, postgres, sqlite):
    postgres.execute("CREATE TABLE t AS SELECT 'Canary' AS v")
    run = rowtide.sync(postgres, sqlite, where="v::int > 0", log_level="trace", expect=FAILED)
    assert "invalid input syntax for type integer" in run.text
    assert "Canary" not in run.text


def test_missing_database_is_a_mistake_of_configuration(rowtide, postgres, sqlite):
    assert "does not exist" in rowtide("sync", f"{postgres.url}_gone", sqlite, expect=USAGE).text


def test_database_in_another_encoding_is_copied_and_verified(rowtide, database):
    source, target = database("postgres"), database("postgres")
    other = f"{source.name}_latin"
    source.execute(f"CREATE DATABASE {other} TEMPLATE template0 ENCODING LATIN9 LOCALE 'C'")
    try:
        source.execute("CREATE TABLE t (id text PRIMARY KEY); INSERT INTO t VALUES ('Maß €9')")
        for pair in [(source, f"{source.url}_latin"), (f"{source.url}_latin", target)]:
            rowtide.sync(*pair)
            rowtide.verify(*pair)
        assert target.values("t", "id") == ["Maß €9"]
    finally:
        source.execute(f"DROP DATABASE {other} WITH (FORCE)")


def test_xmin_brings_late_commits_and_subtransactions(rowtide, postgres, sqlite):
    numbers(postgres)
    reader = postgres.reader()
    options = {"cursor": "xmin", "deletes": "keep"}
    rowtide.sync(reader, sqlite, **options)
    slow = postgres.connect()
    slow.execute("SAVEPOINT s; UPDATE t SET v = 'slow' WHERE id = 1; RELEASE s")
    postgres.update("t", {"v": "quick"}, id=2)
    rowtide.sync(reader, sqlite, **options)
    slow.commit()
    postgres.execute("VACUUM FREEZE t")
    assert rowtide.sync(reader, sqlite, **options).counts("written") == (1,)
    assert sqlite.rows("t") == postgres.rows("t")


def test_xmin_keeps_rising_when_transaction_ids_wrap_around(
    rowtide, private_server, database, sqlite
):
    server = private_server("postgres", settings={"autovacuum": "off"})
    source = database(server)
    numbers(source)
    source.execute("VACUUM FREEZE")
    server.stop()
    server.skip_to_transaction(2**32 - 2**15)
    server.start()
    source.reconnect()

    rowtide.sync(source, sqlite, cursor="xmin", deletes="keep")
    source.update("t", {"v": "before"}, id=1)
    source.execute(
        "DO $$ BEGIN WHILE pg_current_xact_id() < '4294967400' LOOP COMMIT; END LOOP; END $$"
    )
    source.update("t", {"v": "after"}, id=2)
    run = rowtide.sync(source, sqlite, cursor="xmin", deletes="keep")
    assert int(run.table()["position"]) > 2**32
    assert sqlite.rows("t") == source.rows("t")


def test_prepared_transaction_holds_the_position_across_a_restart(
    rowtide, private_server, database, sqlite
):
    server = private_server("postgres")
    source = database(server)
    numbers(source)
    options = {"cursor": "id", "lookback": "0s", "deletes": "keep"}
    source.execute("BEGIN; INSERT INTO t VALUES (4); PREPARE TRANSACTION 'late'")
    source.execute("INSERT INTO t VALUES (5)")
    rowtide.sync(source, sqlite, **options)
    server.restart()
    source.reconnect()
    rowtide.sync(source, sqlite, **options)
    source.execute("COMMIT PREPARED 'late'")
    rowtide.sync(source, sqlite, **options)
    assert sqlite.values("t", "id") == [1, 2, 3, 4, 5]


def test_standby_is_the_same_source_as_its_primary(rowtide, private_server, database, sqlite):
    primary = private_server("postgres")
    source = database(primary)
    numbers(source)
    standby = private_server("postgres", standby_of=primary)
    replica = urlsplit(standby.url)._replace(path=f"/{source.name}").geturl()
    rowtide.sync(source, sqlite)
    assert rowtide.sync(replica, sqlite).counts("read", "written")[1] == 0
    rowtide("sync", replica, source, expect=USAGE)
    assert "read-only" in rowtide("sync", sqlite, replica, expect=USAGE).text


def test_tls_is_used_and_the_certificate_checked(rowtide, private_server, database):
    server, stranger = (private_server("postgres", tls=True) for _ in range(2))
    source, target = database(server), database(server)
    source.execute("CREATE VIEW t AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")

    def trusting(database, issuer):
        query = f"sslmode=verify-full&sslrootcert={issuer.certificate}"
        return urlsplit(database.url)._replace(query=query).geturl()

    rowtide.sync(trusting(source, server), trusting(target, server))
    assert target.values("t", "ssl") == [True]
    refusal = rowtide("sync", trusting(source, stranger), trusting(target, server), expect=USAGE)
    assert "certificate" in refusal.text


@pytest.mark.parametrize("key", ["n", "n * n::int8", "md5(n::text)", "md5(n::text)::uuid"])
def test_large_table_is_cut_into_ranges_without_losing_a_row(rowtide, database, key):
    source, target = database("postgres"), database("postgres")
    source.execute(f"CREATE TABLE t AS SELECT {key} AS id FROM generate_series(1, 300000) n")
    source.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
    rowtide.sync(source, target, workers=4)
    summary = "SELECT count(*), sum(hashtext(id::text)) FROM t"
    assert target.query(summary) == source.query(summary)
