"""Reaching MongoDB: URLs, TLS, logins and restarts."""

from urllib.parse import urlsplit

import pytest

from support.runner import REFUSED, USAGE


def as_user(database, user, password):
    parts = urlsplit(database.url)
    return parts._replace(netloc=f"{user}:{password}@{parts.hostname}:{parts.port}").geturl()


@pytest.mark.parametrize(
    ("ending", "named"), [("", "database"), ("/shop?sslmode=require", "sslmode")]
)
def test_wrong_url_is_refused_before_connecting(rowtide, server_url, sqlite, ending, named):
    assert named in rowtide.sync(server_url("mongodb") + ending, sqlite, expect=USAGE).text


def test_tls_and_logins(rowtide, database, private_server):
    server = private_server("mongodb", tls=True, password="Hq4@v/Canary")
    source, target = database(server), database(server)
    for name, role, on in (("reader", "read", source), ("writer", "readWrite", target)):
        roles = [{"role": role, "db": on.name}]
        source.client.admin.command("createUser", name, pwd="Canary", roles=roles)
    reader, writer = as_user(source, "reader", "Canary"), as_user(target, "writer", "Canary")
    source.db.t.insert_one({"_id": 1})
    output = rowtide.sync(source, target, mode="log", log_level="trace").text

    source.db.t.insert_one({"_id": 2})
    output += rowtide.sync(reader, writer, mode="log", log_level="trace").text
    assert target.values("t", "_id") == [1, 2]
    rowtide.verify(reader, writer, mode="log")

    def refusal(*endpoints):
        return rowtide("check", *endpoints, log_level="trace", expect=REFUSED).text

    untrusted = reader.partition("&tlsCAFile")[0]
    for cause, endpoints in {
        "password": (as_user(source, "reader", "WrongCanary"), writer),
        "certificate": (untrusted, writer),
        "tls=true": (reader.partition("&tls=")[0], writer),
        "readWrite": (reader, as_user(target, "reader", "Canary")),
    }.items():
        text = refusal(*endpoints)
        assert cause in text
        output += text
    assert "Canary" not in output + target.dump()
    rowtide.sync(reader, source, name="onto_itself", write="merge", expect=REFUSED)


def test_following_goes_on_after_a_restart(rowtide, database, private_server):
    server = private_server("mongodb")
    source, target = database(server), database(server)
    source.db.t.insert_one({"_id": 1})
    job = rowtide.follow(source, target, mode="log")
    job.wait_until(lambda: target.count("t") == 1)
    server.restart()
    source.db.t.insert_one({"_id": 2})
    job.wait_until(lambda: target.values("t", "_id") == [1, 2])
    job.terminate()
