"""A database of its own on SQL Server or its stand-in, through pyodbc and FreeTDS."""

from datetime import date, datetime
from typing import ClassVar
from urllib.parse import quote as url_quote
from urllib.parse import unquote, urlsplit

import pyodbc

from support.database import key_columns
from support.sql import SqlDatabase

pyodbc.pooling = False
DATETIMEOFFSET = -155


def quote(name):
    if isinstance(name, tuple):
        return ".".join(map(quote, name))
    return "[" + name.replace("]", "]]") + "]"


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return "0x" + value.hex()
    if isinstance(value, str | date):
        text = value.isoformat() if isinstance(value, date) else value
        return "N'" + text.replace("'", "''") + "'"
    return str(int(value) if isinstance(value, bool) else value)


def _read_offset(raw):
    parts = memoryview(raw[:12]).cast("h")
    micros, (hours, minutes) = (
        int.from_bytes(raw[12:16], "little") // 1000,
        memoryview(raw[16:]).cast("h"),
    )
    return f"{datetime(*parts, micros).isoformat()}{hours:+03}:{abs(minutes):02}"


class SqlServerDatabase(SqlDatabase):
    """A table outside the schema dbo is named by a (schema, name) pair."""

    engine = "sqlserver"
    types: ClassVar = {
        "int": "bigint",
        "decimal": "decimal(12,2)",
        "bool": "bit",
        "text": "nvarchar(max)",
        "bytes": "varbinary(max)",
        "time": "datetimeoffset(6)",
    }

    def __init__(self, server_url, name):
        self.name = name
        self.url = urlsplit(server_url)._replace(path=f"/{name}").geturl()
        self._connections = []
        self._logins = []
        self.server = self.connect(server_url)
        self.server.execute(f"CREATE DATABASE {name}")
        self.server.execute(f"ALTER DATABASE {name} SET ALLOW_SNAPSHOT_ISOLATION ON")
        self.connection = self.connect()

    def connect(self, url=None):
        """Another connection, which commits each statement outside BEGIN TRANSACTION."""
        url = urlsplit(url or self.url)
        connection = pyodbc.connect(
            f"Driver=FreeTDS;Server={url.hostname};Port={url.port or 1433};Database={url.path[1:]};"
            f"UID={url.username};PWD={unquote(url.password)};TDS_Version=7.4;Encryption=request",
            autocommit=True,
        )
        connection.add_output_converter(DATETIMEOFFSET, lambda raw: raw and _read_offset(raw))
        self._connections.append(connection)
        return connection

    def login(self, password="Plain-login-1"):
        """The name and the URL of a new login that may only connect."""
        name = f"{self.name}_{len(self._logins)}"
        self.server.execute(f"CREATE LOGIN {name} WITH PASSWORD = {literal(password)}")
        self._logins.append(name)
        self.execute(f"CREATE USER {name} FOR LOGIN {name}")
        url = urlsplit(self.url)
        address = url.netloc.rpartition("@")[2]
        return name, url._replace(
            netloc=f"{name}:{url_quote(password, safe='')}@{address}"
        ).geturl()

    def execute(self, statement, parameters=None):
        return self.connection.execute(statement, *parameters or ())

    def query(self, statement, parameters=None):
        return [tuple(row) for row in super().query(statement, parameters)]

    def create(self, table, columns, key="id"):
        parts = [f"{quote(name)} {self.types.get(kind, kind)}" for name, kind in columns.items()]
        if key:
            parts.append(f"PRIMARY KEY ({', '.join(map(quote, key_columns(key)))})")
        self.execute(f"CREATE TABLE {quote(table)} ({', '.join(parts)})")

    def insert(self, table, rows):
        rows = list(rows)
        for first in range(0, len(rows), 1000):
            values = (
                ", ".join(literal(row[name]) for name in rows[0])
                for row in rows[first : first + 1000]
            )
            names = ", ".join(map(quote, rows[0]))
            self.execute(f"INSERT INTO {quote(table)} ({names}) VALUES ({'), ('.join(values)})")

    def update(self, table, values, **where):
        self.execute(
            f"UPDATE {quote(table)} SET {_pairs(values, ', ')} WHERE {_pairs(where, ' AND ')}"
        )

    def delete(self, table, **where):
        self.execute(f"DELETE FROM {quote(table)} WHERE {_pairs(where, ' AND ')}")

    def raw_rows(self, table):
        if not self.has_table(table):
            return []
        names = list(self.column_types(table))
        found = self.query(f"SELECT {', '.join(map(quote, names))} FROM {quote(table)}")
        return [dict(zip(names, row, strict=True)) for row in found]

    def count(self, table):
        return self.scalar(f"SELECT COUNT(*) FROM {quote(table)}") if self.has_table(table) else 0

    def has_table(self, table):
        return table in self.all_tables()

    def all_tables(self):
        found = self.query(
            "SELECT s.name, o.name FROM sys.objects AS o JOIN sys.schemas AS s"
            " ON s.schema_id = o.schema_id WHERE o.type = 'U' AND o.is_ms_shipped = 0"
        )
        return {name if schema == "dbo" else (schema, name) for schema, name in found}

    def column_types(self, table):
        """Each column's type without its sizes."""
        name = table[1] if isinstance(table, tuple) else table
        return dict(
            self.query(
                "SELECT c.name, t.name FROM sys.objects AS o"
                " JOIN sys.columns AS c ON c.object_id = o.object_id"
                " JOIN sys.types AS t ON t.user_type_id = c.user_type_id"
                f" WHERE o.name = {literal(name)} ORDER BY c.column_id"
            )
        )

    def close(self):
        for connection in self._connections:
            connection.close()

    def remove(self):
        self.connection.execute("USE master")
        self.server.execute(f"ALTER DATABASE {self.name} SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
        self.server.execute(f"DROP DATABASE {self.name}")
        for login in self._logins:
            self.server.execute(f"DROP LOGIN {login}")


def _pairs(values, separator):
    return separator.join(f"{quote(name)} = {literal(value)}" for name, value in values.items())
