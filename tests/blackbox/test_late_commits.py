"""Polling loses nothing to transactions that stamp a row early and commit late.

Rowtide runs with no lookback, no privilege but SELECT and no comparison of keys to hide a loss.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import at, wait_until
from support.items import assert_same, fill_postgres

STRICT = {"lookback": "0s", "deletes": "keep"}
WRITERS = 4


@pytest.fixture
def events(postgres):
    postgres.execute("CREATE TABLE t (id serial PRIMARY KEY, ts timestamptz DEFAULT now())")
    return postgres


@pytest.mark.parametrize("cursor", ["ts", "id"])
@pytest.mark.parametrize("write", ["merge", "append"])
def test_row_that_commits_after_a_newer_one_arrives_once(rowtide, events, target, cursor, write):
    reader, flags = events.reader(), STRICT | {"cursor": cursor, "write": write}
    slow = events.connect()
    slow.execute("INSERT INTO t DEFAULT VALUES")
    events.execute("INSERT INTO t DEFAULT VALUES")
    for _ in range(2):
        rowtide.sync(reader, target, **flags)
    assert target.values("t", "id") == [2]

    slow.commit()
    rowtide.sync(reader, target, **flags)
    assert target.values("t", "id") == [1, 2]


def test_transaction_that_has_not_written_yet_holds_the_position(rowtide, events, sqlite):
    reader = events.reader()
    idle = events.connect()
    idle.execute("SELECT 1")
    events.execute("INSERT INTO t DEFAULT VALUES")
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)

    idle.execute("INSERT INTO t DEFAULT VALUES")
    idle.commit()
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)
    assert_same(events, sqlite)


def test_prepared_transaction_holds_the_position(rowtide, events, sqlite):
    reader = events.reader()
    events.execute(f"BEGIN; INSERT INTO t DEFAULT VALUES; PREPARE TRANSACTION '{events.name}'")
    events.execute("INSERT INTO t DEFAULT VALUES")
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)

    events.execute(f"COMMIT PREPARED '{events.name}'")
    rowtide.sync(reader, sqlite, cursor="ts", **STRICT)
    assert_same(events, sqlite)


def test_low_values_of_a_cached_sequence_arrive(rowtide, events, sqlite):
    events.execute("ALTER SEQUENCE t_id_seq CACHE 50")
    reader, other = events.reader(), events.connect(autocommit=True)
    other.execute("INSERT INTO t DEFAULT VALUES")
    events.execute("INSERT INTO t DEFAULT VALUES")
    rowtide.sync(reader, sqlite, cursor="id", **STRICT)

    other.execute("INSERT INTO t DEFAULT VALUES")
    rowtide.sync(reader, sqlite, cursor="id", **STRICT)
    assert sqlite.values("t", "id") == [1, 2, 51]


def test_hot_standby_is_polled_without_loss(rowtide, private_server, database, sqlite):
    server = private_server("postgres")
    primary = database(server)
    primary.execute("CREATE TABLE t (id serial PRIMARY KEY, ts timestamptz DEFAULT now())")
    reader = primary.reader()
    standby = private_server("postgres", standby_of=server)

    def sync():
        replayed = "SELECT replay_lsn >= %s FROM pg_stat_replication"
        end = primary.scalar("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: primary.query(replayed, [end]) == [(True,)])
        url = reader.replace(f":{server.port}/", f":{standby.port}/")
        rowtide.sync(url, sqlite, cursor="ts", **STRICT)

    slow = primary.connect()
    slow.execute("INSERT INTO t DEFAULT VALUES")
    primary.execute("INSERT INTO t DEFAULT VALUES")
    sync()
    sync()
    slow.commit()
    sync()
    assert sqlite.values("t", "id") == [1, 2]


def write_slowly(connection, number, stop):
    """Changes rows once each, in transactions of up to 300 ms; odd writers idle before writing."""
    chance = random.Random(number)
    for row in range(1 + number, 2000, WRITERS):
        if stop.is_set():
            return
        if number % 2:
            connection.execute("SELECT 1")
            time.sleep(chance.uniform(0, 0.15))
        connection.execute("UPDATE t SET v = 'changed', ts = now() WHERE id = %s", [row])
        connection.execute("INSERT INTO t VALUES (%s, 'changed', now())", [-row])
        time.sleep(chance.uniform(0, 0.15 if number % 2 else 0.3))
        connection.commit()


class HighestValuePoller:
    """The usual recipe, WHERE ts > :last, as proof that this workload does lose rows."""

    def __init__(self, source):
        self.source = source
        self.last = at(10_000)
        self.seen = set()

    def poll(self):
        for row, stamp in self.source.query("SELECT id, ts FROM t WHERE ts > %s", [self.last]):
            self.seen.add(row)
            self.last = max(self.last, stamp)


@pytest.mark.parametrize("follow", [False, True], ids=["runs", "follow"])
def test_slow_writers_lose_rows_to_the_usual_recipe_and_none_here(rowtide, database, follow):
    source, target = database("postgres"), database("postgres")
    fill_postgres(source, 2000)
    reader, flags = source.reader(), STRICT | {"cursor": "ts"}
    rowtide.sync(reader, target, **flags)
    job = rowtide.follow(reader, target, interval="100ms", **flags) if follow else None
    usual, stop = HighestValuePoller(source), threading.Event()

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write_slowly, source.connect(), n, stop) for n in range(WRITERS)]
        try:
            for _ in range(30):
                usual.poll()
                if not follow:
                    rowtide.sync(reader, target, **flags)
                time.sleep(0.1)
        finally:
            stop.set()
    for writer in writers:
        writer.result()
    if job:
        job.terminate()

    usual.poll()
    last = rowtide.sync(reader, target, **flags)
    changed = {row for row, value in source.values("t", "id", "v") if value == "changed"}
    assert changed - usual.seen
    assert_same(source, target)
    assert last.table()["read"] < len(changed), "the position never moved"
