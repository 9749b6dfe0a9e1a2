"""First copies."""

from bench import measure, orders
from bench.databases import PostgresDatabase
from bench.lab import Lab, sync
from bench.measure import Sample
from bench.results import Result, at_most, faster


def psql_copy(source: PostgresDatabase, target: PostgresDatabase) -> Sample:
    return measure.pipe(
        source.psql("COPY orders TO STDOUT (FORMAT binary)"),
        target.psql(
            f"CREATE TABLE orders ({orders.DEFINITION})",
            "COPY orders FROM STDIN (FORMAT binary)",
            "ALTER TABLE orders ADD PRIMARY KEY (id)",
        ),
    )


def to_postgres(lab: Lab) -> list[Result]:
    source = lab.orders()

    def one_round(number: int) -> list[Sample]:
        ours, theirs = lab.postgres(), lab.postgres()
        samples = lab.race(number, lambda: sync(source, ours), lambda: psql_copy(source, theirs))
        orders.check_equal(source, ours, theirs)
        return samples

    ours, theirs = lab.compare(one_round)
    job = "first copy, PostgreSQL to PostgreSQL"
    return [at_most(job, ours, 1.1, "binary psql pipe, key last", theirs)]


def to_mongodb(lab: Lab) -> list[Result]:
    source = lab.orders()
    export = source.psql("COPY orders TO STDOUT (FORMAT csv, HEADER)")
    mongoimport = lab.mongodb_server("target").bin / "mongoimport"
    options = ["--collection=orders", "--type=csv", "--headerline", "--numInsertionWorkers=4"]

    def one_round(number: int) -> list[Sample]:
        ours, theirs = lab.mongodb(), lab.mongodb()
        samples = lab.race(
            number,
            lambda: sync(source, ours),
            lambda: measure.pipe(export, [mongoimport, theirs.url, *options]),
        )
        orders.check_converted(source, ours)
        measure.require(theirs.count() == lab.rows, "mongoimport lost rows")
        return samples

    ours, theirs = lab.compare(one_round)
    job = "first copy, PostgreSQL to MongoDB"
    return [faster(job, ours, 3, "CSV piped to mongoimport -j4", theirs)]


def through_sqlite(lab: Lab) -> list[Result]:
    source = lab.orders()

    def one_round(_: int) -> list[Sample]:
        file, back = lab.sqlite(), lab.postgres()
        samples = lab.race(0, lambda: sync(source, file), lambda: sync(file, back))
        orders.check_converted(source, file)
        orders.check_converted(source, back)
        return samples

    into, out_of = lab.compare(one_round)
    return [
        Result("first copy, PostgreSQL to SQLite", into),
        Result("first copy, SQLite to PostgreSQL", out_of),
    ]
