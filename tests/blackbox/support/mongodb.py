"""A database of its own on a MongoDB server, through pymongo."""

from datetime import date
from decimal import Decimal
from urllib.parse import urlsplit

import pymongo
from bson import Decimal128

from support.database import Database, key_columns, normalise


class MongoDatabase(Database):
    """Documents of a table made by `create` have its key in `_id` too. `db` is pymongo's own."""

    engine = "mongodb"

    def __init__(self, server_url, name):
        self.name = name
        self.url = urlsplit(server_url)._replace(path=f"/{name}").geturl()
        self.client = pymongo.MongoClient(server_url, tz_aware=True, uuidRepresentation="standard")
        self.db = self.client[name]
        self._keys = {}

    def create(self, table, columns, key="id"):
        self.db.create_collection(table)
        self._keys[table] = key_columns(key)

    def insert(self, table, rows):
        self.db[table].insert_many(self._document(table, row) for row in rows)

    def update(self, table, values, **where):
        self.db[table].update_many(_storable(where), {"$set": _storable(values)})

    def delete(self, table, **where):
        self.db[table].delete_many(_storable(where))

    def drop(self, table):
        self.db.drop_collection(table)

    def add_column(self, table, column, kind, value):
        self.update(table, {column: value})

    def drop_column(self, table, column):
        self.db[table].update_many({}, {"$unset": {column: ""}})

    def raw_rows(self, table):
        return list(self.db[table].find())

    def count(self, table):
        return self.db[table].count_documents({})

    def all_tables(self):
        return set(self.db.list_collection_names())

    def remove(self):
        self.client.drop_database(self.name)

    def close(self):
        self.client.close()

    def _document(self, table, row):
        fields = _storable(row)
        # Rowtide made the collection if `create` did not, and most tests' key is id.
        key = self._keys.get(table, ("id",) if "id" in row else ())
        if len(key) > 1:
            return {"_id": {name: fields[name] for name in key}} | fields
        return {"_id": fields[key[0]]} | fields if key else fields


def _storable(fields):
    def convert(value):
        if isinstance(value, Decimal):
            return Decimal128(value)
        return normalise(value) if isinstance(value, date) else value

    return {name: convert(value) for name, value in fields.items()}
