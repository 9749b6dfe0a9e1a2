"""A simulated SQL Server with Change Data Capture and Change Tracking, written from its manual.

Rowtide reaches it through FreeTDS. sqlglot parses each statement, and SQLite evaluates it over the
tables, change tables and catalog views that `database` keeps. Where the manual leaves room, the
simulator takes the reading that is hardest on a client.
"""
