"""odbc: endpoints for the test databases, through Debian's drivers."""

from urllib.parse import unquote, urlsplit


def through_odbc(database, driver="PostgreSQL Unicode"):
    """Takes a SQLite or PostgreSQL test database, or the URL of one."""
    url = urlsplit(str(database))
    if url.scheme == "sqlite":
        return f"odbc:Driver=SQLite3;Database={url.path}"
    password = unquote(url.password or "").replace("}", "}}")
    return (
        f"odbc:Driver={{{driver}}};Server={url.hostname};Port={url.port};"
        f"Database={url.path[1:]};UID={url.username}" + (f";PWD={{{password}}}" if password else "")
    )
