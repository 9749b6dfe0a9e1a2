"""An application that writes at random, and remembers what its tables should hold."""

import random

from support.sqlserver_log.database import Change

COLUMNS = {
    "id": "int",
    "name": "nvarchar(20)",
    "body": "nvarchar(max)",
    "old]note": "ntext",
    "twice": "computed",
}


class History:
    def __init__(self, server, seed=0):
        self.server = server
        self.random = random.Random(seed)
        self.rows = {}  # By table: the truth, kept apart from what the server answers.

    def create(self, table, log, columns=COLUMNS, key="id", rows=6):
        """`log` is "cdc", "tracking" or None."""
        self.server.create(table, columns, key)
        self.rows[table] = []
        self.commit(*(Change(table, None, self.row(table, n)) for n in range(1, rows + 1)))
        self.enable(table, log)

    def enable(self, table, log):
        if log == "cdc":
            self.server.capture(table)
            self.server.catch_up()
        elif log == "tracking":
            self.server.track(table)

    def row(self, table, key, **given):
        columns = self.server.tables[table].columns
        row = {name: self._value(kind) for name, (_, kind) in columns.items()} | {"id": key}
        return row | ({"twice": key * 2} if "twice" in row else {}) | given

    def _value(self, kind):
        if kind == "int":
            return self.random.randrange(3)
        long = "ü'" * (300 if kind in ("ntext", "nvarchar(max)") else 2)
        return self.random.choice([None, "", "a", "B", long + str(self.random.randrange(99))])

    def commit(self, *changes):
        for change in changes:
            _apply(self.rows[change.table], change)
        self.server.commit(*changes)

    def insert(self, table, key, **given):
        self.commit(Change(table, None, self.row(table, key, **given)))

    def update(self, table, key, **given):
        old = self.find(table, key)
        self.commit(Change(table, old, old | given))

    def delete(self, table, key):
        self.commit(Change(table, self.find(table, key), None))

    def find(self, table, key):
        return next(row for row in self.rows[table] if row["id"] == key)

    def truncate(self, table):
        self.rows[table] = []
        self.server.truncate(table)

    def write(self, transactions):
        """Each transaction has up to four statements, on any of the tables."""
        for _ in range(transactions):
            changes = []
            for table in self.random.choices(list(self.rows), k=self.random.randint(1, 4)):
                for change in self._statement(table):
                    _apply(self.rows[table], change)
                    changes.append(change)
            self.server.commit(*changes)

    def _statement(self, table):
        rows = self.rows[table]
        free = self.random.choice(sorted(set(range(1, 200)) - {row["id"] for row in rows})[:9])
        kind = self.random.choice(
            ["insert", "insert", "update", "update", "delete", "key", "shift", "deferred"]
        )
        if kind == "insert" or not rows:
            twin = rows and not self.server.tables[table].key
            return [
                Change(
                    table,
                    None,
                    self.random.choice(rows) if twin and free % 2 else self.row(table, free),
                )
            ]
        old = self.random.choice(rows)
        column = self.random.choice([name for name in old if name not in ("id", "twice")])
        new = old | {column: self.row(table, 0)[column]}
        shifted = [_moved(row, row["id"] + 1) for row in rows]
        return {
            "update": [Change(table, old, new)],
            "delete": [Change(table, old, None)],
            "key": [Change(table, old, _moved(old, free))],
            "deferred": [Change(table, old, None), Change(table, None, new)],
            "shift": [Change(table, row, None) for row in rows]
            + [Change(table, None, row) for row in shifted],
        }[kind]

    def assert_copied(self, target, where=lambda _: True):
        def as_lists(rows, names):
            return sorted(([row.get(name) for name in names] for row in rows), key=repr)

        for table, rows in self.rows.items():
            names = list(self.server.tables[table].columns)
            assert as_lists(target.raw_rows(table), names) == as_lists(
                filter(where, rows), names
            ), table


def _moved(row, key):
    return row | {"id": key} | ({"twice": key * 2} if "twice" in row else {})


def _apply(rows, change):
    if change.old:
        rows.remove(change.old)
    if change.new:
        rows.append(change.new)
