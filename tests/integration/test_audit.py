"""The audit file, and that no secret reaches it or anything else that shows commands."""

import json
import signal

import pytest

from support.errors import code_of, succeeded
from support.login import PASSWORD, Scram, create_user, logged_in, try_login
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only


@pytest.fixture
def file(tmp_path):
    return tmp_path / "audit.json"


@pytest.fixture
def secured(running, file):
    flags = ["--auth", "--auditPath", str(file), "--slowms", "-1", "--logRate", "0", "-vvvvv"]
    with running(*flags, "--setParameter", "enableTestCommands=1") as server:
        with server.connect() as connection:
            create_user(connection, "root", ["root"])
        yield server


def events(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def summary(file):
    return [(each["atype"], [user["user"] for user in each["users"]], each["result"]) for each in events(file)]


def test_it_says_who_did_what_and_how_it_went(secured, root, file):
    create_user(root, "reader", ["read@app"])
    with secured.connect() as reader:
        try_login(reader, "reader", "wrong")
        for _ in range(3):
            succeeded(try_login(reader, "reader"))
        succeeded(reader.command("app", {"find": "c"}))
        reader.command("app", {"drop": "c"})
        reader.command("admin", {"logout": 1})
    root.command("app", {"insert": "c", "documents": [{}]})
    root.command("app", {"drop": "c"})
    root.command("admin", {"dropRole": "none"})
    root.command("admin", {"pauseConsumer": 1, "appName": "worker"})
    root.command("admin", {"replSetFreeze": 0})
    root.command("admin", {"delete": "system.users", "deletes": [{"q": {"user": "reader"}, "limit": 1}]})
    assert summary(file) == [
        ("createUser", [], 0),
        ("authenticate", ["root"], 0),
        ("createUser", ["root"], 0),
        ("authenticate", [], 18),
        ("authenticate", ["reader"], 0),
        ("authCheck", ["reader"], 13),
        ("logout", ["reader"], 0),
        ("drop", ["root"], 0),
        ("dropRole", ["root"], 31),
        ("pauseConsumer", ["root"], 0),
        ("replSetFreeze", ["root"], 95),
        ("delete", ["root"], 0),
    ]
    refusal = events(file)[5]
    assert (refusal["param"]["db"], refusal["param"]["args"]["drop"]) == ("app", "c")
    assert refusal["remote"].startswith("127.0.0.1:")
    assert "$date" in refusal["ts"]
    assert file.stat().st_mode & 0o077 == 0


def test_a_name_stays_text(secured, file):
    with secured.connect() as stranger:
        stranger.command("admin", {**Scram("").start(), "payload": b'n,,n=a"}\n{"atype":"\xff,r=1'})
    assert events(file)[-1]["param"]["user"] == 'a"}\n{"atype":"\ufffd'


@pytest.mark.parametrize("by_signal", [False, True])
def test_it_is_rotated(secured, root, file, by_signal):
    if by_signal:
        secured.signal(signal.SIGUSR1)
    else:
        succeeded(root.command("admin", {"logRotate": "audit"}))
    wait_until(lambda: len(list(file.parent.glob("audit.json*"))) == 2 and file.exists(), "there is a new file")
    wait_until(lambda: root.command("app", {"drop": "c"}) and "drop" in file.read_text(), "it is in use")
    assert "createUser" not in file.read_text()


def test_no_secret_is_shown_anywhere(secured, root, file):
    succeeded(root.command("admin", {"profile": 2}))
    creation = {"createUser": "a", "pwd": PASSWORD, "roles": []}
    record = {"_id": "admin.b", "credentials": {"key": PASSWORD}}
    commands = [
        creation,
        {"createUser": "a", "password": PASSWORD},
        {"updateUser": "a", "pwd": PASSWORD, "customData": {"large": "x" * 20_000}},
        {"updateUser": "a", "pwd": [PASSWORD]},
        {"explain": creation},
        {"saslStart": 1, "mechanism": "PLAIN", "payload": PASSWORD},
        {"hello": 1, "speculativeAuthenticate": {"saslStart": 1, "mechanism": "PLAIN", "payload": PASSWORD}},
        {"insert": "system.users", "documents": [record]},
        {"update": "system.users", "updates": [{"q": {"_id": "admin.b"}, "u": record}]},
        {"bulkWrite": 1, "ops": [{"insert": 0, "document": record}], "nsInfo": [{"ns": "admin.system.users"}]},
    ]
    shown = [root.command("admin", command) for command in commands]
    with logged_in(secured, "a") as user, logged_in(secured, "root") as blocked:
        shown.append(user.command("admin", creation))
        assert code_of(shown[-1]) == 13
        blocking = {"failCommands": ["createUser"], "blockConnection": True, "blockTimeMS": 60_000}
        succeeded(root.command("admin", {"configureFailPoint": "failCommand", "mode": {"times": 1}, "data": blocking}))
        blocked.start("admin", creation)
        running = {"currentOp": 1, "command.createUser": "a"}
        shown += wait_until(lambda: root.command("admin", running)["inprog"], "it is running")
        succeeded(root.command("admin", {"killOp": 1, "op": shown[-1]["opid"]}))
        shown.append(blocked.receive().document)
    profile = root.command("admin", {"find": "system.profile"})["cursor"]["firstBatch"]
    for text in (str(shown), str(profile), secured.log, file.read_text()):
        assert "xxx" in text
        assert PASSWORD not in text
