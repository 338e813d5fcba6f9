"""--rootUser, --users-file and --keyFile: the files as people write them, and what a restart does."""

import json

import pytest

from support.certificates import write_key_file
from support.errors import code_of, succeeded
from support.login import PASSWORD, logged_in, try_login
from support.programs import run_refused
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

APP = {"user": "app", "db": "shop", "pwd": "s3cret", "roles": ["readWrite"]}


@pytest.fixture
def start(running, tmp_path, monkeypatch):
    """`with start(users)`, each time on the same snapshot file."""
    monkeypatch.setenv("MAYFLY_ROOT_PASSWORD", PASSWORD)
    (tmp_path / "data").mkdir()

    def run(users):
        (tmp_path / "users.json").write_text(json.dumps(users))
        return running(
            "--auth",
            "--rootUser",
            "root",
            "--users-file",
            str(tmp_path / "users.json"),
            "--dbpath",
            str(tmp_path / "data"),
        )

    return run


def logs_in(server, password, user="app", database="shop"):
    with server.connect() as connection:
        return code_of(try_login(connection, user, password, database)) == 0


def as_root(server, command, database="shop"):
    with logged_in(server, "root") as root:
        return succeeded(root.command(database, command))


def test_a_restart_changes_nothing(start):
    everybody = {"usersInfo": {"forAllDBs": True}, "showCredentials": True}
    with start([APP]) as server:
        before = as_root(server, everybody)["users"]
        assert [(user["_id"], user["roles"][0]["role"]) for user in before] == [
            ("shop.app", "readWrite"),
            ("admin.root", "root"),
        ]
    with start([APP]) as server:
        assert as_root(server, everybody)["users"] == before
        assert logs_in(server, "s3cret")
        assert "Provisioned" not in server.log


def test_a_password_that_was_changed_stays_until_its_entry_is_edited(start):
    with start([APP]) as server:
        as_root(server, {"updateUser": "app", "pwd": "changed"})
    with start([APP]) as server:
        assert [logs_in(server, each) for each in ("s3cret", "changed")] == [False, True]
    with start([{**APP, "pwd": "edited", "roles": []}]) as server:
        assert [logs_in(server, each) for each in ("changed", "edited")] == [False, True]
        assert as_root(server, {"usersInfo": "app"})["users"][0]["roles"] == []
        as_root(server, {"dropUser": "app"})
    with start([{**APP, "pwd": "edited", "roles": []}]) as server:
        assert logs_in(server, "edited")


def test_an_older_version_of_the_file_is_passed_over(start):
    for version, password, expected in [(2, "second", "second"), (1, "first", "second"), (3, "third", "third")]:
        with start({"version": version, "users": [{**APP, "pwd": password}]}) as server:
            assert logs_in(server, expected)


def test_a_role_that_does_not_exist_is_warned_of(start):
    with start([{**APP, "roles": ["readwrite"]}]) as server:
        assert "readwrite@shop" in server.log


def test_nobody_gets_in_ahead_of_the_provisioned_users(running, monkeypatch):
    monkeypatch.setenv("MAYFLY_ROOT_PASSWORD", PASSWORD)
    with running("--auth", "--rootUser", "root", "--replSet", "rs") as server, server.connect() as connection:
        assert code_of(connection.command("admin", {"createUser": "a", "pwd": "a", "roles": ["root"]})) == 13
        succeeded(connection.command("admin", {"replSetInitiate": {}}))
        assert logs_in(server, PASSWORD, "root", "admin")


def test_the_root_user_can_initiate_a_set_and_stays_logged_in(running, monkeypatch):
    monkeypatch.setenv("MAYFLY_ROOT_PASSWORD", PASSWORD)
    with running("--auth", "--rootUser", "root", "--replSet", "rs") as server, logged_in(server, "root") as root:
        assert not logs_in(server, "wrong", "root", "admin")
        succeeded(root.command("admin", {"replSetInitiate": {}}))
        wait_until(lambda: "Provisioned" in server.log, "the user is stored")
        succeeded(root.command("admin", {"dropUser": "root"}))
        assert code_of(root.command("admin", {"serverStatus": 1})) == 13


@pytest.mark.parametrize(("start", "newline"), [("", ""), ("", "\n"), ("\ufeff", "\r\n")])
def test_files_work_as_editors_save_them(running, tmp_path, start, newline):
    (tmp_path / "users").write_bytes(
        (start + json.dumps([{**APP, "pwd": 'pä"ss'}], indent="\t").replace("\n", newline)).encode()
    )
    (tmp_path / "password").write_bytes((start + PASSWORD + newline).encode())
    key_file = write_key_file(tmp_path / "key", f"{start}abcd{newline} efgh{newline}")
    flags = [
        "--users-file",
        str(tmp_path / "users"),
        "--rootUser",
        "root",
        "--rootPasswordFile",
        str(tmp_path / "password"),
    ]
    with running("--keyFile", key_file, *flags) as server:
        assert logs_in(server, 'pä"ss')
        assert logs_in(server, PASSWORD, "root", "admin")
        assert logs_in(server, "abcdefgh", "__system", "local")


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("--users-file", "", "empty"),
        ("--users-file", '[\n{"user": "a",\n "pwd": s3cret}]', "line 3"),
        ("--users-file", '[{"user": "a", "pwd": "s3cret"}', "line 1"),
        ("--users-file", '[{"user": "a", "pwd": "s3cret"}]\n[]', "line 2"),
        ("--users-file", '[{"user": "a", "password": "s3cret"}]', "password"),
        ("--users-file", '[{"user": "a", "pwd": "s3cret"}, {"user": "b"}]', "user number 2"),
        ("--users-file", json.dumps([APP, APP]), "app@shop is named twice"),
        ("--users-file", json.dumps({"version": 0, "users": [APP]}), "version"),
        ("--users-file", json.dumps([APP]).encode("utf-16"), "UTF-16"),
        ("--users-file", "[" * 5000, "line 1"),
        ("--rootPasswordFile", "\n", "empty"),
        ("--rootPasswordFile", "s3cret\nmore\n", "several lines"),
        ("--keyFile", "short", "from 6 to 1024"),
        ("--keyFile", "s3cret!", "Base64"),
        ("--keyFile", "- s3cret1\n- s3cret2\n- s3cret3", "one or two"),
        ("--keyFile", None, "too open"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_stops_the_start_and_is_not_shown(binary, tmp_path, flag, content, cause):
    file = tmp_path / "file"
    file.write_bytes(content.encode() if isinstance(content, str) else content or b"s3cret")
    file.chmod(0o644 if content is None else 0o600)
    naming = ["--rootUser", "root"] if flag == "--rootPasswordFile" else []
    output = run_refused(binary, "--port", "0", "--auth", *naming, flag, file)
    assert f"{flag} {file}" in output
    assert cause in output
    assert "s3cret" not in output
