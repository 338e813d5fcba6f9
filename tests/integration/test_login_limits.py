"""The limits of what comes before a login, and of the files with its secrets."""

import json
import time

import pytest

from support.certificates import write_key_file
from support.errors import code_of, succeeded
from support.login import Scram, create_user
from support.programs import run_program, run_refused
from support.waiting import wait_until
from support.wire import body_section, op_msg

pytestmark = pytest.mark.mayfly_only


def test_the_size_of_a_strangers_message(secured):
    def ping(padding):
        return op_msg(body_section({"ping": 1, "comment": "x" * padding, "$db": "admin"}))

    room = 16_384 - len(ping(0))
    with secured.connect() as stranger:
        succeeded(stranger.exchange(ping(room)).document)
        with pytest.raises(ConnectionError):
            stranger.exchange(ping(room + 1))


@pytest.mark.parametrize(("size", "is_taken"), [(8192, True), (8193, False)])
def test_the_size_of_a_scram_step(secured, size, is_taken):
    start = Scram("root").start()
    with secured.connect() as stranger:
        reply = stranger.command("admin", {**start, "payload": start["payload"].ljust(size, b"0")})
    assert (code_of(reply) == 0) == is_taken


def users(count):
    return json.dumps([{"user": f"CN={n}", "db": "$external", "roles": []} for n in range(count)])


@pytest.mark.parametrize(
    ("flag", "text_of", "within", "beyond"),
    [
        ("--keyFile", lambda size: "a" * size, 1024, [1025]),
        ("--keyFile", lambda size: "a" * size, 6, [5]),
        ("--keyFile", lambda count: "".join(f"- secret{n}\n" for n in range(count)), 2, [3]),
        ("--users-file", users, 1000, [1001]),
        ("--users-file", lambda size: users(1).ljust(size), 2**20, [2**20 + 1]),
        ("--users-file", lambda n: users(1)[:-2] + ', "customData": ' + '{"a":' * n + "1" + "}" * n + "}]", 90, [5000]),
    ],
    ids=["longest key", "shortest key", "keys", "users", "bytes", "nesting"],
)
def test_a_file_of_secrets(binary, tmp_path, flag, text_of, within, beyond):
    def checking(size):
        return binary, "--check-config", "--auth", flag, write_key_file(tmp_path / "secrets", text_of(size))

    assert "valid" in run_program(*checking(within))
    for size in beyond:
        assert flag in run_refused(*checking(size))


@pytest.mark.parametrize("name", ["scramIterationCount", "scramSHA256IterationCount"])
def test_the_iterations_of_scram(running, name):
    with running() as server, server.connect() as connection:
        counts = (4999, 5000, 10_000_000, 10_000_001)
        assert [code_of(connection.command("admin", {"setParameter": 1, name: n})) for n in counts] == [2, 0, 0, 2]


@pytest.mark.parametrize(("millis", "code"), [(600_000, 0), (1, 18)])
def test_the_time_of_a_scram_exchange(running, millis, code):
    scram = Scram("root")
    with running() as server, server.connect() as connection:
        create_user(connection, "root", ["root"])
        succeeded(connection.command("admin", {"setParameter": 1, "preAuthTimeoutMillis": millis}))
        challenge = succeeded(connection.command("admin", scram.start()))
        started = time.monotonic()
        wait_until(lambda: time.monotonic() - started > 0.002, "the shorter time has passed")
        assert code_of(connection.command("admin", scram.answer(challenge))) == code
