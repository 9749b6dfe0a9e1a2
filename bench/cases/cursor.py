"""Runs in cursor mode after the first copy."""

from bench import measure, orders
from bench.cases.copies import psql_copy
from bench.databases import PostgresDatabase
from bench.lab import Lab, require_total, sync
from bench.measure import Sample
from bench.results import Result, at_most, within

CURSOR = "--cursor=updated_at"
KEEP = "--deletes=keep"
TABLES = 200
IDLE_RUNS = 9


def psql_merge(source: PostgresDatabase, target: PostgresDatabase, since: str) -> Sample:
    changed = f"SELECT * FROM orders WHERE updated_at >= '{since}'"
    settings = ", ".join(f"{name} = excluded.{name}" for name in orders.COLUMNS if name != "id")
    return measure.pipe(
        source.psql(f"COPY ({changed}) TO STDOUT (FORMAT binary)"),
        target.psql(
            "CREATE TEMPORARY TABLE stage (LIKE orders)",
            "COPY stage FROM STDIN (FORMAT binary)",
            "INSERT INTO orders SELECT * FROM stage ORDER BY id"
            f" ON CONFLICT (id) DO UPDATE SET {settings}",
        ),
    )


def merge(lab: Lab) -> list[Result]:
    def one_round(number: int) -> list[Sample]:
        source, ours, theirs = lab.orders(), lab.postgres(), lab.postgres()
        sync(source, ours, CURSOR, KEEP)
        psql_copy(source, theirs)
        since = source.scalar("SELECT now()::text")
        source.execute(
            "UPDATE orders SET total = total + 1, updated_at = clock_timestamp() WHERE id % 10 = 0"
        )
        # As autovacuum would have left them; else the first to read pays for the hint bits.
        for database in (source, ours, theirs):
            database.execute("VACUUM ANALYZE orders")
        samples = lab.race(
            number,
            lambda: sync(source, ours, CURSOR, KEEP),
            lambda: psql_merge(source, theirs, since),
        )
        require_total(samples[0], "written", lab.rows // 10)
        orders.check_equal(source, ours, theirs)
        return samples

    ours, theirs = lab.compare(one_round)
    job = f"{lab.rows // 10:,} changed rows into PostgreSQL"
    return [at_most(job, ours, 1.25, "psql pipe, staging table, ON CONFLICT", theirs)]


def delete_ten(source: PostgresDatabase, rows: int) -> None:
    step = rows // 11
    source.execute(f"DELETE FROM orders WHERE id IN (SELECT {step} * generate_series(1, 10))")


def deletes(lab: Lab) -> list[Result]:
    def one_round(number: int) -> list[Sample]:
        source, target, empty = lab.orders(), lab.postgres(), lab.postgres()
        sync(source, target, CURSOR)
        target.execute("VACUUM ANALYZE orders")
        delete_ten(source, lab.rows)
        samples = lab.race(
            number,
            lambda: sync(source, target, CURSOR, "--delete-check=0s"),
            lambda: sync(source, empty),
        )
        require_total(samples[0], "deleted", 10)
        orders.check_equal(source, target, empty)
        return samples

    ours, copy = lab.compare(one_round)
    return [at_most("cursor run that finds 10 deletes", ours, 0.5, "Rowtide's first copy", copy)]


def _idle_runs(lab: Lab, source: PostgresDatabase, tables: list[str], *flags: str) -> Sample:
    with lab.scope():
        target = lab.postgres()
        sync(source, target, CURSOR, *flags)
        lab.settle()
        samples = [sync(source, target, CURSOR, *flags) for _ in range(IDLE_RUNS)]
        for sample in samples:
            require_total(sample, "written", 0)
        for table in tables:
            orders.check_equal(source, target, table=table)
    return measure.summarise(samples)


def idle(lab: Lab) -> list[Result]:
    many = lab.postgres("source")
    sizes = {f"t{rank}": max(1, lab.rows // 10 // rank) for rank in range(1, TABLES + 1)}
    for table, rows in sizes.items():
        orders.create(many, rows, table)
    one = _idle_runs(lab, lab.orders(), ["orders"], KEEP)
    kept = _idle_runs(lab, many, list(sizes), KEEP)
    default = _idle_runs(lab, many, list(sizes))
    job = f"nothing new, {TABLES} tables of {sum(sizes.values()):,} rows in all"
    return [
        within("nothing new, one table, `deletes: keep`", one, 0.05),
        within(f"{job}, `deletes: keep`", kept, 1),
        Result(f"{job}, default settings", default),
    ]
