"""The log: its forms, its files, its verbosity and what it reports."""

import json
import re
import signal

import pytest
from bson import Regex

from support.errors import code_of, fails_with, succeeded
from support.replica_set import ReplicaSet
from support.server import ServerProcess
from support.waiting import wait_until

JSON = ("--log-format", "json")
own = pytest.mark.mayfly_only


def lines(server, message):
    whole = server.log.rpartition("\n")[0]
    return [line for line in map(json.loads, whole.splitlines()) if line["msg"] == message]


def find_in_log(server, pattern):
    return wait_until(lambda: re.search(pattern, server.log), f"the log has {pattern}")


def test_verbosity_is_a_parameter(running):
    with running("--standalone", "-vv", "--quiet") as server, server.client() as client:

        def get(name):
            return client.admin.command("getParameter", **{name: 1})[name]

        assert (get("logLevel"), get("quiet")) == (2, True)
        assert client.admin.command("setParameter", logLevel=0)["was"] == 2
        client.admin.command("setParameter", logComponentVerbosity={"query": 9, "network": {"verbosity": 1}, "geo": 1})
        levels = get("logComponentVerbosity")
        assert [levels[name]["verbosity"] for name in ("query", "network", "command")] == [5, 1, -1]
        for bad in [{"unknown": 1}, {"command": "x"}, {"command": -2}, {"command": {"unknown": 1}}]:
            with fails_with(2):
                client.admin.command("setParameter", logComponentVerbosity=bad)
        for name, value, code in [("logLevel", -1, 2), ("logLevel", "1", 2), ("logComponentVerbosity", 1, 14)]:
            with fails_with(code):
                client.admin.command("setParameter", **{name: value})
        assert get("logComponentVerbosity") == levels


@pytest.mark.parametrize(("which", "code"), [(1, 0), ("server", 0), ("audit", 4), ("other", 4), ({}, 14)])
def test_what_log_rotate_takes(server, which, code):
    with server.connect() as connection:
        assert code_of(connection.command("admin", {"logRotate": which})) == code


@own
def test_a_slow_operation_is_logged_with_its_client_and_plan(running):
    with running(*JSON, "--slowms", "1h") as server, server.client(appname="shop") as client:
        client.db.c.insert_many([{"a": n} for n in range(3)])
        assert lines(server, "Slow query") == []
        client.db.command("profile", 0, slowms=0)
        client.db.c.find_one({"a": 2})
        client.db.c.update_one({"a": 1}, {"$set": {"b": 1}})
        found, updated = [line for line in lines(server, "Slow query") if line["attr"]["ns"] == "db.c"]
        assert (found["s"], found["c"], found["attr"]["command"]["filter"]) == ("I", "COMMAND", {"a": 2})
        names = ["appName", "planSummary", "docsExamined", "nreturned"]
        assert [found["attr"][name] for name in names] == ["shop", "COLLSCAN", 3, 1]
        assert (found["attr"]["remote"].startswith("127.0.0.1:"), updated["attr"]["docsExamined"]) == (True, 2)


@own
def test_waiting_for_events_is_not_slow(running):
    with running(*JSON, "--slowms", "0") as server, server.client() as client:
        with client.db.c.watch(max_await_time_ms=5) as stream:
            assert stream.try_next() is None
        commands = [next(iter(line["attr"]["command"])) for line in lines(server, "Slow query")]
        assert ("aggregate" in commands, "getMore" in commands) == (True, False)


@own
def test_verbosity_changes_what_is_logged_at_once(running):
    with running(*JSON, "--slowms", "1h") as server, server.connect() as connection:
        for level, comment in [(0, "before"), (1, "during"), (-1, "after")]:
            succeeded(connection.command("admin", {"setParameter": 1, "logComponentVerbosity": {"command": level}}))
            connection.command("db", {"ping": 1, "comment": comment})
        logged = [(line["s"], line["attr"]["command"].get("comment")) for line in lines(server, "Command finished")]
        assert logged == [("D1", None), ("D1", "during")]


@own
def test_a_verbose_log_shows_connections(running):
    with running("--setParameter", "logComponentVerbosity={network: 1}") as server:
        with server.connect() as connection:
            address = connection.command("admin", {"whatsmyuri": 1})["you"]
        find_in_log(server, f'(?s)D1 Connection accepted remote="{address}".*D1 Connection ended remote="{address}"')


@own
@pytest.mark.parametrize("form", ["text", "json"])
def test_no_text_forges_or_floods_a_line(running, form):
    with running("--log-format", form, "--slowms", "0") as server, server.connect() as connection:
        before = len(server.log.splitlines())
        nasty = 'a\nb\r\x1b[2J"\\\u2028\x85'
        connection.command("db", {"find": nasty, "filter": {nasty: Regex(nasty), "long": ["x" * 90] * 150}})
        connection.command("db", {"find": "y" * 1_000_000})
        added = server.log.splitlines()[before:]
        assert [(line.isprintable(), len(line) < 50_000) for line in added] == [(True, True)] * 2
        kept = [json.loads(line) for line in connection.command("admin", {"getLog": "global"})["log"]]
        assert kept[-2]["attr"]["command"]["find"] == nasty


@own
def test_the_rate_limit_counts_what_it_drops_and_spares_other_lines(running):
    with running(*JSON, "--slowms", "0", "--log-rate", "1") as server:
        with server.connect() as connection:
            for _ in range(299):
                connection.command("db", {"ping": 1})
            succeeded(connection.command("admin", {"logRotate": 1}))
        server.stop()
        dropped = [line["attr"] for line in lines(server, "Lines were dropped by the rate limit")]
        assert {each["like"] for each in dropped} == {"Slow query"}
        assert len(lines(server, "Slow query")) + sum(each["count"] for each in dropped) == 300
        assert len(lines(server, "Log rotation finished")) == 1


def logging_to(binary, folder, *flags):
    """It announces its port on standard output, as the log goes elsewhere."""
    command = [str(binary), "--port", "0", "--uri-file", "/dev/stdout", "--logpath", "logs/m.log", *flags]
    return ServerProcess(command, folder, r":(\d+)/\n")


@own
def test_an_old_log_and_each_rotated_one_are_kept_under_other_names(binary, tmp_path):
    log = tmp_path / "logs" / "m.log"
    log.parent.mkdir()
    log.write_text("old\n")
    server = logging_to(binary, tmp_path)
    try:
        wait_until(lambda: "Waiting for" in log.read_text(), "the server is ready")
        with server.connect() as connection:
            for _ in range(2):
                succeeded(connection.command("admin", {"logRotate": 1}))
    finally:
        server.stop()
    old, first, second = [path.read_text() for path in sorted(log.parent.glob("m.log.*"))]
    assert (old, "Waiting for" in first, second.count("\n")) == ("old\n", True, 1)
    assert ("Shutting down" in log.read_text(), log.stat().st_mode & 0o777) == (True, 0o600)


@own
def test_sigusr1_reopens_a_moved_log_and_a_failure_loses_no_line(binary, tmp_path):
    log = tmp_path / "logs" / "m.log"
    log.parent.mkdir()
    log.write_text("old\n")
    server = logging_to(binary, tmp_path, "--logappend", "--logRotate", "reopen")
    try:
        moved = log.parent.rename(tmp_path / "moved") / "m.log"
        with server.connect() as connection:
            assert code_of(connection.command("admin", {"logRotate": 1})) == 37
        log.parent.mkdir()
        server.signal(signal.SIGUSR1)
        wait_until(lambda: log.exists() and "rotation finished" in log.read_text(), "the log is reopened")
    finally:
        server.stop()
    assert re.match(r"old\n.*Log rotation failed", moved.read_text(), re.DOTALL)


@own
def test_lost_history_and_a_failed_snapshot_are_logged(running, tmp_path):
    folder = tmp_path / "data"
    with running(*JSON, "--oplogSize", "1", "--dbpath", str(folder)) as server, server.client(appname="bus") as client:
        with client.db.c.watch() as stream:
            token = stream.resume_token
        for _ in range(8):
            client.db.c.insert_one({"a": "x" * 500_000})
        with fails_with(286):
            client.db.c.watch(resume_after=token).next()
        [lost] = lines(server, "A stream has lost its place in the history")
        assert (lost["s"], lost["attr"]["ns"], lost["attr"]["appName"]) == ("W", "db.c", "bus")
        folder.rename(tmp_path / "moved")
        client.admin.command("dumpNow", check=False)
        find_in_log(server, r'"s":"E","c":"STORAGE".*The previous snapshot file stays')
        (tmp_path / "moved").rename(folder)


@own
def test_each_election_is_logged_with_its_cause(binary, tmp_path):
    with ReplicaSet(binary, tmp_path) as members:

        def await_cause(cause):
            wait_until(lambda: any(f"held because {cause}" in each.log for each in members.members), cause)

        await_cause("the set is new")
        first = members.primary()
        succeeded(first.command({"replSetStepDown": 60}))
        await_cause(f"the primary {first.host} handed over")
        members.wait_until_healthy()
        second = members.primary()
        second.kill()
        await_cause(f"nothing was heard from the primary {second.host}")


@own
def test_every_database_can_start_with_a_profile(running):
    with running("--profile", "2") as server, server.client() as client:
        client.a.command("profile", 0)
        for database in (client.a, client.b):
            database.c.insert_one({})
        assert [db.system.profile.count_documents({"op": "insert"}) for db in (client.a, client.b)] == [0, 1]
