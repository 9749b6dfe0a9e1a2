"""status, resync, rewind and drop, alone and beside a running --follow."""

import pytest

from support import at
from support.database import normalise
from support.items import POLL, assert_same, change, fill, item
from support.runner import ANY, FAILED, REFUSED, USAGE


@pytest.fixture(params=["alone", "following"])
def synced(request, rowtide, postgres, target):
    """Runs a command of the pipeline, and then lets a sync pass."""
    fill(postgres, 9)
    fill(postgres, 9, "other")
    rowtide.sync(postgres, target, **POLL)
    job = None
    if request.param == "following":
        job = rowtide.follow(postgres, target, interval="50ms", **POLL)
        job.wait_until(lambda: target.count("_rowtide_runs") == 2)

    def run(command, **flags):
        result = rowtide(command, postgres, target, **POLL | flags)
        if job:
            postgres.insert("t", [item(100)])
            job.wait_until(lambda: 100 in target.values("t", "id"))
            job.terminate()
        else:
            rowtide.sync(postgres, target, **POLL)
        return result

    return run


def change_unseen(source):
    for table in ("t", "other"):
        source.execute(f"UPDATE {table} SET v = 'unstamped' WHERE id < 9")


def unseen_ids(target, table="t"):
    return [number for number, value in target.values(table, "id", "v") if value == "unstamped"]


def test_resync_copies_one_table_again(postgres, target, synced):
    change_unseen(postgres)
    synced("resync", table="t")
    assert_same(postgres, target)
    assert unseen_ids(target, "other") == []


def test_resync_where_touches_only_those_rows(postgres, target, synced):
    change_unseen(postgres)
    synced("resync", table="t", where="id IN (2, 3)")
    assert unseen_ids(target) == [2, 3]
    assert target.count("t") == postgres.count("t")


def test_rewind_reads_again_from_the_value(postgres, target, synced):
    change_unseen(postgres)
    synced("rewind", table="t", to="2024-03-01T00:00:06Z")
    assert unseen_ids(target) == [7, 8]
    assert unseen_ids(target, "other") == []


def test_repair_mends_the_target(postgres, target, synced):
    target.update("t", {"v": "tampered"}, id=1)
    synced("verify", repair=True)
    assert_same(postgres, target)


def test_status_shows_each_position_and_disturbs_nothing(synced):
    result = synced("status", json=True)
    assert normalise(result.table("t")["position"]) == at(9)
    assert normalise(result.table("other")["position"]) == at(9)


def test_status_shows_the_error_of_the_last_run(rowtide, sqlite, postgres):
    fill(sqlite, 2, "orders")
    rowtide.sync(sqlite, postgres, **POLL)
    postgres.execute("ALTER TABLE orders ADD CONSTRAINT polite CHECK (v <> 'rude')")
    change(sqlite, 1, "rude", 9, "orders")
    rowtide.sync(sqlite, postgres, expect=FAILED, **POLL)

    text = rowtide("status", sqlite, postgres, expect=ANY, **POLL).stdout
    assert all(word in text for word in ("orders", "polite", "2024-03-01T00:00:02"))


def test_status_names_the_connection_that_holds_the_position_back(rowtide, postgres, sqlite):
    fill(postgres, 2)
    forgotten = postgres.connect()
    forgotten.execute("SELECT 1")
    rowtide.sync(postgres, sqlite, **POLL)
    assert str(forgotten.info.backend_pid) in rowtide("status", postgres, sqlite, **POLL).stdout


def test_status_of_a_pipeline_that_never_ran_creates_nothing(rowtide, sqlite, target):
    fill(sqlite, 1)
    rowtide("status", sqlite, target, expect=ANY)
    assert target.all_tables() == set()


def test_rewind_brings_in_rows_older_than_since(rowtide, postgres, target):
    fill(postgres, 6)
    flags = POLL | {"since": "2024-03-01T00:00:04Z"}
    rowtide.sync(postgres, target, **flags)
    flags["since"] = "2024-03-01T00:00:02Z"
    rowtide.rewind(postgres, target, table="t", to=flags["since"], **flags)
    rowtide.sync(postgres, target, **flags)
    assert target.values("t", "id") == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("table", "to", "named"), [("t", "soon", "soon"), ("nope", "2024-01-01", "nope")]
)
def test_rewind_refuses_a_wrong_table_or_value(rowtide, postgres, sqlite, table, to, named):
    fill(postgres, 3)
    rowtide.sync(postgres, sqlite, **POLL)
    assert (
        named in rowtide.rewind(postgres, sqlite, table=table, to=to, expect=REFUSED, **POLL).text
    )
    assert normalise(rowtide.status(postgres, sqlite, **POLL).table()["position"]) == at(3)


def test_drop_removes_only_its_own_state_and_leaves_the_data(rowtide, sqlite, target):
    fill(sqlite, 3)
    for name in ("doomed", "spared"):
        rowtide.sync(sqlite, target, name=name, into=name[0], **POLL)

    rowtide.drop(sqlite, target, name="doomed")
    assert "doomed" not in target.dump()
    assert target.rows("d") == sqlite.rows("t")
    assert rowtide.sync(sqlite, target, name="spared", into="s", **POLL).counts("written") == (0,)
    rowtide.sync(sqlite, target, name="doomed", into="d", expect=REFUSED, **POLL)


def test_drop_ends_a_running_follow(rowtide, sqlite, target):
    fill(sqlite, 3)
    job = rowtide.follow(sqlite, target, name="doomed", interval="50ms", **POLL)
    job.wait_until(lambda: target.count("t") == 3)

    rowtide.drop(sqlite, target, name="doomed")
    sqlite.insert("t", [item(4)])
    job.wait(expect=(0, FAILED), seconds=30)
    assert target.count("t") == 3
    assert "doomed" not in target.dump()


def test_run_history_is_bounded(rowtide, database):
    source, target = database("sqlite"), database("sqlite")
    fill(source, 1)
    rowtide.sync(source, target)
    (run,) = target.raw_rows("_rowtide_runs")
    target.insert("_rowtide_runs", [run | {"id": f"0-{number}"} for number in range(5000)])

    rowtide.sync(source, target)
    assert target.count("_rowtide_runs") <= 1000


@pytest.mark.parametrize(
    "option",
    [{"transform": "v=redact"}, {"exclude": "v"}, {"where": "id = 1"}, {"deletes": "keep"}],
)
def test_repair_without_the_options_of_the_sync_undoes_none_of_them(
    rowtide, sqlite, postgres, option
):
    fill(sqlite, 3)
    rowtide.sync(sqlite, postgres, **option)
    sqlite.delete("t", id=3)
    before = postgres.rows("t")

    refused = rowtide.resync(sqlite, postgres, table="t", expect=USAGE)
    assert "same pipeline file or options" in refused.text
    rowtide.verify(sqlite, postgres, repair=True, expect=USAGE)
    assert postgres.rows("t") == before
