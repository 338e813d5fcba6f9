"""The command lines of test launchers, and the ways in which they start and stop a server."""

import contextlib
import os
import re
import signal
import subprocess
import sys

import pytest
from pymongo import MongoClient

from support.errors import code_of
from support.programs import is_running
from support.replica_set import ReplicaSet
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.mayfly_only


@contextlib.contextmanager
def ending(pid):
    try:
        yield
        wait_until(lambda: not is_running(pid), "the server has ended")
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise


def run(binary, folder, flags):
    command = [binary, *flags.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


@pytest.mark.parametrize(
    "flags",
    [
        "--dbpath d --storageEngine wiredTiger --bind_ip 127.0.0.1 --noauth",
        "--dbpath d --noauth --bind_ip localhost --syncdelay=0 --nojournal --oplogSize 10 --ipv6 --quiet -v",
        "--dbpath=d --storageEngine ephemeralForTest --nounixsocket --wiredTigerCacheSizeGB 0.25 --verbose=vv",
    ],
)
def test_a_launchers_command_line_starts_it(running, flags):
    with running(*flags.split()) as server, server.client() as client:
        assert client.db.c.insert_one({}).acknowledged
        assert not re.search(r"ERROR:| E ", server.log)


def test_a_quiet_member_still_says_that_it_is_primary(running):
    with running("--replSet", "testset", "--quiet") as server, server.connect() as connection:
        assert code_of(connection.command("admin", {"replSetInitiate": {}})) == 0
        wait_until(lambda: "Transition to primary complete" in server.log, "it is primary")
        assert "is now in state" not in server.log


def test_a_forked_server_is_ready_on_return_and_stops_by_its_folder(binary, tmp_path):
    flags = "--fork --port 0 --dbpath d --logpath log --logappend --pidfilepath pid --uri-file uri --tlsMode disabled"
    for expected in (1, 2):
        started = run(binary, tmp_path, flags)
        pid = int((tmp_path / "pid").read_text())
        with ending(pid):
            assert (started.returncode, f"forked process: {pid}\n" in started.stdout) == (0, True)
            with MongoClient((tmp_path / "uri").read_text().strip()) as client:
                client.db.c.insert_one({})
                assert client.db.c.count_documents({}) == expected
                client.admin.command("dumpNow")
            second = run(binary, tmp_path, flags)
            assert (second.returncode, "Another process is using" in second.stderr) == (1, True)
            assert int((tmp_path / "pid").read_text()) == pid
            assert run(binary, tmp_path, flags + " --shutdown").returncode == 0
        assert sorted(path.name for path in tmp_path.iterdir()) == ["d", "log"]
    again = run(binary, tmp_path, "--shutdown --dbpath d")
    assert (again.returncode, "No server is running" in again.stderr) == (1, True)


PARENT = """
import subprocess, sys, threading
flags = ["--port", "0", "--exit-with-parent", "--logpath", "log", "--uri-file", "/dev/stdout"]
thread = threading.Thread(target=subprocess.Popen, args=[[sys.argv[1], "--pidfilepath", "pid", *flags]])
thread.start()
thread.join()
sys.stdin.read()
"""


def test_it_ends_with_its_parent_but_not_with_the_thread_that_started_it(binary, tmp_path):
    command = [sys.executable, "-c", PARENT, binary]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        uri = parent.stdout.readline().strip()
        with ending(int((tmp_path / "pid").read_text())):
            with MongoClient(uri) as client:
                assert client.admin.command("ping")["ok"] == 1
            parent.kill()
    assert "because the parent process has ended" in (tmp_path / "log").read_text()


def test_the_shutdown_command_gets_no_reply(running):
    with running() as server, server.connect() as connection:
        for command, code in [({"shutdown": 1, "unknown": 1}, 40415), ({"shutdown": 1, "timeoutSecs": "x"}, 14)]:
            assert code_of(connection.command("admin", command)) == code
        assert code_of(connection.command("db", {"shutdown": 1})) == 13
        with ending(server.pid), pytest.raises(ConnectionError):
            connection.command("admin", {"shutdown": 1})


def test_a_primary_without_an_heir_shuts_down_only_by_force(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, "--rs-priorities", "1,0", size=2) as members:
        # The other one may found the set, and then hands over.
        primary = members.members[0]
        wait_until(lambda: primary.hello()["isWritablePrimary"], "the only electable member is primary")
        assert code_of(primary.command({"shutdown": 1, "timeoutSecs": 0})) == 262
        with ending(primary.process.pid), pytest.raises(ConnectionError):
            primary.command({"shutdown": 1, "force": True, "timeoutSecs": 1})
