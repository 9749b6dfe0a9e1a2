"""What the SQL engines' test databases share."""

from abc import abstractmethod
from typing import ClassVar

from support.database import Database, key_columns


def quote(name):
    """A name, or a (schema, name) pair, as an identifier."""
    if isinstance(name, tuple):
        return ".".join(map(quote, name))
    return '"' + name.replace('"', '""') + '"'


class SqlDatabase(Database):
    types: ClassVar[dict]
    placeholder: str

    @abstractmethod
    def execute(self, statement, parameters=None):
        """Runs and commits SQL, and returns the client's cursor."""

    @abstractmethod
    def has_table(self, table): ...

    def query(self, statement, parameters=None):
        return self.execute(statement, parameters).fetchall()

    def scalar(self, statement, parameters=None):
        ((value,),) = self.query(statement, parameters)
        return value

    def create(self, table, columns, key="id"):
        parts = [f"{quote(name)} {self.types.get(kind, kind)}" for name, kind in columns.items()]
        if key:
            parts.append(f"PRIMARY KEY ({', '.join(map(quote, key_columns(key)))})")
        self.execute(f"CREATE TABLE {quote(table)} ({', '.join(parts)})")

    def update(self, table, values, **where):
        changes = ", ".join(f"{quote(name)} = {self.placeholder}" for name in values)
        statement = f"UPDATE {quote(table)} SET {changes} WHERE {self._condition(where)}"
        self.execute(statement, [*values.values(), *where.values()])

    def delete(self, table, **where):
        self.execute(
            f"DELETE FROM {quote(table)} WHERE {self._condition(where)}", [*where.values()]
        )

    def drop(self, table):
        self.execute(f"DROP TABLE {quote(table)}")

    def add_column(self, table, column, kind, value):
        self.execute(f"ALTER TABLE {quote(table)} ADD {quote(column)} {self.types.get(kind, kind)}")
        self.update(table, {column: value})

    def drop_column(self, table, column):
        self.execute(f"ALTER TABLE {quote(table)} DROP COLUMN {quote(column)}")

    def raw_rows(self, table):
        if not self.has_table(table):
            return []
        cursor = self.execute(f"SELECT * FROM {quote(table)}")
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def count(self, table):
        return self.scalar(f"SELECT count(*) FROM {quote(table)}") if self.has_table(table) else 0

    def _condition(self, where):
        return " AND ".join(f"{quote(name)} = {self.placeholder}" for name in where) or "1 = 1"
