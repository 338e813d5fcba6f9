"""Configurations that replSetInitiate and replSetReconfig refuse. These pass on mongod too."""

import pytest

from support.errors import code_of, succeeded
from support.waiting import wait_until


@pytest.fixture(scope="module")
def waiting(running):
    with running("--replSet", "rs") as server, server.connect() as connection:
        connection.own = {"_id": 0, "host": f"127.0.0.1:{server.port}", "tags": {"site": "a"}}
        yield connection


@pytest.fixture(scope="module")
def primary(running):
    with running("--replSet", "rs") as server, server.connect() as connection:
        members = [{"_id": 0, "host": f"127.0.0.1:{server.port}"}]
        succeeded(connection.command("admin", {"replSetInitiate": {"_id": "rs", "members": members}}))
        wait_until(lambda: connection.command("admin", {"hello": 1})["isWritablePrimary"], "it is primary")
        yield connection


def modes(mode):
    return {"settings": {"getLastErrorModes": {"mode": mode}}}


def current_config(connection):
    return succeeded(connection.command("admin", {"replSetGetConfig": 1}))["config"]


@pytest.mark.parametrize(
    "fields",
    [
        {"_id": "another"},
        {"_id": 1},
        {"version": 2},
        {"version": 0},
        {"protocolVersion": 0},
        {"members": []},
        {"members": [1]},
        {"members": [{"_id": 0}]},
        {"members": {}},
        {"settings": 1},
        {"settings": {"replicaSetId": "a"}},
        {"settings": {"electionTimeoutMillis": 0}},
        {"settings": {"heartbeatIntervalMillis": -1}},
        modes(1),
        modes({"site": 0}),
        modes({"site": "a"}),
        modes({"rack": 1}),
    ],
    ids=str,
)
def test_a_faulty_first_configuration_leaves_the_member_waiting(waiting, fields):
    config = {"_id": "rs", "members": [waiting.own], **fields}
    assert code_of(waiting.command("admin", {"replSetInitiate": config})) == 93
    assert code_of(waiting.command("admin", {"replSetGetConfig": 1})) == 94


OTHER = {"_id": 1, "host": "127.0.0.1:1"}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        pytest.param(lambda _: {"_id": "another"}, 93, id="another name"),
        pytest.param(lambda _: {"version": 0}, 93, id="no version"),
        pytest.param(lambda _: {"version": 1}, 103, id="an old version"),
        pytest.param(lambda _: modes({"rack": 1}), 93, id="an unknown tag"),
        pytest.param(lambda own: {"members": [own, {**OTHER, "hidden": True}]}, 93, id="a faulty member"),
        pytest.param(lambda _: {"members": []}, 103, id="no members"),
        pytest.param(lambda _: {"members": [OTHER] * 51}, 103, id="too many members"),
        pytest.param(lambda own: {"members": [own, {**OTHER, "_id": 0}]}, 103, id="one _id twice"),
        pytest.param(lambda own: {"members": [own, {**own, "_id": 1}]}, 103, id="one host twice"),
        pytest.param(lambda own: {"members": [{**own, "priority": 0}]}, 103, id="nobody to elect"),
    ],
)
def test_a_faulty_change_leaves_the_configuration(primary, change, code):
    config = current_config(primary)
    changed = {**config, "version": config["version"] + 1, **change(config["members"][0])}
    assert code_of(primary.command("admin", {"replSetReconfig": changed})) == code
    assert current_config(primary) == config


def test_a_change_needs_a_configuration(primary):
    reply = primary.command("admin", {"replSetReconfig": 1})
    assert (reply["ok"], reply["errmsg"]) == (0, "no configuration specified")


def test_an_unknown_setting_is_dropped(primary):
    config = current_config(primary)
    changed = {**config, "version": config["version"] + 1, "settings": {**config["settings"], "unknown": 1}}
    succeeded(primary.command("admin", {"replSetReconfig": changed}))
    assert current_config(primary)["settings"] == config["settings"]


def test_the_primary_says_whether_its_configuration_is_committed(primary):
    asking = {"replSetGetConfig": 1, "commitmentStatus": True}
    wait_until(lambda: succeeded(primary.command("admin", asking))["commitmentStatus"], "it is committed")
    assert "commitmentStatus" not in primary.command("admin", {"replSetGetConfig": 1})
