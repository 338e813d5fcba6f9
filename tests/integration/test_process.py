"""Flags, logs, signals and listening addresses."""

import signal
import subprocess

import pytest

from support.errors import succeeded
from support.observing import wait_for_operations
from support.sessions import RawSession
from support.wire import Connection

pytestmark = pytest.mark.mayfly_only


def run_to_end(binary, *flags):
    return subprocess.run([binary, *flags], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60)


def test_help_lists_the_flags(binary):
    result = run_to_end(binary, "--help")
    assert result.returncode == 0
    for flag in ["--port", "--bind_ip", "--replSet", "--standalone", "--oplogSize", "--setParameter", "--version"]:
        assert flag in result.stdout


def test_version_has_the_line_that_launchers_read(binary, client):
    result = run_to_end(binary, "--version")
    assert result.returncode == 0
    assert f"db version v{client.server_info()['version']}" in result.stdout


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--nonsense"], "nonsense"),
        (["--port", "70000"], "port"),
        (["--port", "0", "--setParameter", "nonsense=1"], "nonsense"),
        (["--port", "0", "--standalone", "--replSet", "rs"], "standalone"),
    ],
)
def test_a_bad_setting_is_refused_by_name(binary, flags, named):
    result = run_to_end(binary, *flags)
    assert result.returncode > 0
    assert named in result.stdout


def test_a_busy_port_is_reported(binary, server):
    result = run_to_end(binary, "--port", str(server.port))
    assert result.returncode > 0
    assert "Address already in use" in result.stdout


def test_the_log_gives_the_uri_once(server):
    assert server.log.count(f"Waiting for connections on {server.uri}") == 1


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_with_work_in_flight(running, how):
    with running() as server, server.connect() as watcher, server.connect() as writer, server.client() as client:
        stream = watcher.command("db", {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
        get_more = {"getMore": stream["cursor"]["id"], "collection": "c", "maxTimeMS": 3_600_000, "comment": "waiting"}
        watcher.start("db", get_more)
        succeeded(RawSession(writer, "db").begin(1, {"insert": "c", "documents": [{}]}))
        wait_for_operations(client, "waiting")
        client.close()
        server.stop(how)


def test_a_restart_can_take_the_same_port_at_once_and_starts_empty(running):
    with running() as first, first.connect() as connection:
        succeeded(connection.command("db", {"insert": "c", "documents": [{}]}))
        first.stop()
    with running("--port", str(first.port)) as second, second.connect() as connection:
        assert connection.command("db", {"count": "c"})["n"] == 0


def test_ipv4_and_ipv6_reach_the_same_data(running):
    with running("--bind_ip", "127.0.0.1,::1") as server, server.connect() as v4, Connection(server.port, "::1") as v6:
        succeeded(v4.command("db", {"insert": "c", "documents": [{}]}))
        assert v6.command("db", {"count": "c"})["n"] == 1
        assert v6.command("admin", {"hello": 1})["hosts"] == [f"[::1]:{server.port}"]


def test_only_the_bound_address_answers(server):
    with pytest.raises(ConnectionRefusedError):
        Connection(server.port, "127.0.0.2")
