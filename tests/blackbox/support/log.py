"""What the tests of PostgreSQL's log mode share."""

from support.runner import OK


class LogPipeline:
    """One pipeline in log mode. `source` and `target` are databases; `url` stands in for the
    source's, and `flags` go to every command."""

    def __init__(self, rowtide, source, target, url=None, **flags):
        self.rowtide = rowtide
        self.source = source
        self.target = target
        self.ends = (url or source, target)
        self.flags = {"mode": "log", **flags}

    def run(self, command, expect=OK, **flags):
        return getattr(self.rowtide, command)(*self.ends, expect=expect, **self.flags | flags)

    def sync(self, *statements, **flags):
        """Commits each statement on the source, then catches up."""
        for statement in statements:
            self.source.execute(statement)
        return self.run("sync", **flags)

    def follow(self, **flags):
        return self.rowtide.follow(*self.ends, **self.flags | flags)

    def is_equal(self, *tables):
        return all(self.target.rows(table) == self.source.rows(table) for table in tables)

    def assert_equal(self, *tables):
        for table in tables:
            assert self.target.rows(table) == self.source.rows(table)


def slots(database, columns="slot_name"):
    return database.query(
        f"SELECT {columns} FROM pg_replication_slots WHERE database = current_database()"
    )


def is_streaming(database):
    return slots(database, "active AND confirmed_flush_lsn IS NOT NULL") == [(True,)]


def published(database):
    return {name for (name,) in database.query("SELECT tablename FROM pg_publication_tables")}


def rows_as_text(database, table):
    """Rows as PostgreSQL prints them, so that no client's conversion can hide a difference."""
    return sorted(database.query(f"SELECT r::text FROM ONLY {table} r"))
