"""Reading through ODBC, against a loop that only fetches."""

from pathlib import Path
from urllib.parse import urlsplit

from bench import measure, orders
from bench.lab import BINARY, Lab
from bench.measure import Sample
from bench.results import Result, at_most
from testbed import programs

BUILD = Path(__file__).parent.parent.parent / "build"


def from_postgres(lab: Lab) -> list[Result]:
    programs.debian_packages("odbc-postgresql")
    programs.run("cmake", "--build", BUILD, "--target", "odbc_fetch", "odbc_read")
    source = lab.orders()
    url = urlsplit(source.url)
    connection = (
        f"Driver=PostgreSQL Unicode;Server={url.hostname};Port={url.port};UID={url.username};"
        f"Database={source.name};UseDeclareFetch=1;Fetch=4096"
    )

    def one_round(number: int) -> list[Sample]:
        target = lab.postgres()
        read, bare, copy = lab.race(
            number,
            lambda: measure.run([BUILD / "odbc_read", f"odbc:{connection}", "orders"]),
            lambda: measure.run([BUILD / "odbc_fetch", connection, "SELECT * FROM orders"]),
            lambda: measure.run([BINARY, "sync", f"odbc:{connection}", target.url]),
        )
        orders.check_converted(source, target)
        measure.require(int(read.output) == int(bare.output) == lab.rows, "a read lost rows")
        return [read, bare, copy]

    read, bare, copy = lab.compare(one_round)
    return [
        at_most("reading PostgreSQL through odbc:", read, 1.2, "bare array fetch", bare),
        Result("first copy, PostgreSQL through odbc: to PostgreSQL", copy),
    ]
