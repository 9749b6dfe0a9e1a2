"""tools/servers leaves nothing behind."""

import socket
import subprocess
from urllib.parse import urlsplit

import psycopg

from support import REPOSITORY
from testbed.cli import scratch_folder


def servers(*arguments):
    command = [REPOSITORY / "tools" / "servers", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def listening(url):
    with socket.socket() as probe:
        return probe.connect_ex((urlsplit(url).hostname, urlsplit(url).port)) == 0


def test_up_is_repeatable_and_down_removes_everything():
    with scratch_folder() as folder:
        try:
            lines = servers("up", "--dir", folder, "postgres").stdout
            assert servers("up", "--dir", folder, "postgres").stdout == lines
            url = lines.strip().removeprefix("postgres=")
            with psycopg.connect(url) as connection:
                assert connection.execute("SHOW fsync").fetchone() == ("on",)
        finally:
            servers("down", "--dir", folder)
        assert not listening(url)
        assert list(folder.iterdir()) == []


def test_run_passes_on_a_failure_and_stops_its_servers():
    done = servers("run", "postgres", "--", "sh", "-c", "echo $ROWTIDE_TEST_POSTGRES; exit 7")
    assert done.returncode == 7
    assert not listening(done.stdout.strip())
