"""Forming a replica set and changing its members. The codes are those of mongod 8.0."""

import contextlib
import socket
import struct
import time

import bson
import pytest

from support.errors import code_of, succeeded
from support.replica_set import Member, ReplicaSet
from support.waiting import wait_until
from support.wire import HEADER, body_section, op_msg

pytestmark = pytest.mark.mayfly_only


@pytest.fixture
def waiting(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, size=4, seeded=False) as members:
        yield members


def entry(members, number, **fields):
    return {"_id": number, "host": members.hosts[number], **fields}


def initiate(members, *entries, **fields):
    return members.members[0].command({"replSetInitiate": {"_id": "rs", "members": list(entries), **fields}})


def reconfigure(member, entries, force=False):
    config = member.command({"replSetGetConfig": 1})["config"]
    changed = {**config, "version": config["version"] + 1, "members": entries}
    return member.command({"replSetReconfig": changed, "force": force})


def write(member, **concern):
    return member.command({"insert": "c", "documents": [{}], "writeConcern": concern}, "test")


def count(member):
    return succeeded(member.command({"count": "c"}, "test"))["n"]


def test_a_faulty_configuration_is_refused(waiting):
    own, other = entry(waiting, 0), entry(waiting, 1)
    for entries, words in [
        ([own, own], "same _id"),
        ([own, {**own, "_id": 1}], "same host"),
        ([own, {**other, "hidden": True}], "hidden"),
        ([own, {**other, "votes": 0}], "non-voting"),
        ([own, {**other, "votes": 2}], "votes"),
        ([own, {**other, "arbiterOnly": True}], "arbiterOnly"),
        ([own, {**other, "priority": 0, "secondaryDelaySecs": 5}], "secondaryDelaySecs"),
        ([own, {**other, "host": "a b:1"}], "not a host"),
        ([{**own, "priority": 0}], "priority"),
        ([{**own, "priority": 0}, other], "not electable"),
        ([{**own, "tags": {"a": 1}}], "non-string"),
        ([{**own, "unknown": 1}], "unknown"),
        ([other], "maps to this node"),
    ]:
        reply = initiate(waiting, *entries)
        assert (code_of(reply), words in reply["errmsg"]) == (93, True), reply
    waiting.members[1].stop()
    assert code_of(initiate(waiting, own, other)) == 74
    for name in ("replSetGetStatus", "replSetStepDown", "replSetStepUp", "replSetFreeze"):
        assert code_of(waiting.members[0].command({name: 1})) == 94


def test_hidden_members_tags_and_custom_write_concerns(waiting):
    first, second, hidden, _ = waiting.members
    entries = [
        entry(waiting, 0, priority=2, tags={"site": "a"}),
        entry(waiting, 1, tags={"site": "a"}),
        entry(waiting, 2, priority=0, votes=0, hidden=True, tags={"site": "b"}),
    ]
    succeeded(initiate(waiting, *entries, settings={"getLastErrorModes": {"both": {"site": 2}}}))
    wait_until(lambda: first.hello()["isWritablePrimary"], "the first member leads")
    waiting.wait_until_healthy([first, second, hidden])
    hello = hidden.hello()
    assert (hello["hosts"], hello["hidden"], hello["tags"]) == ([first.host, second.host], True, {"site": "b"})
    assert "writeConcernError" not in write(first, w="both")
    assert count(hidden) == 1
    assert write(first, w={"site": 3})["writeConcernError"]["code"] == 100
    assert write(first, w="none")["writeConcernError"]["code"] == 79
    hidden.set_fail_point("stopReplProducer", True)
    assert write(first, w="both", wtimeout=20)["writeConcernError"]["code"] == 64
    hidden.set_fail_point("stopReplProducer", False)
    second.set_fail_point("stopReplProducer", True)
    assert write(first, w="majority", wtimeout=50)["writeConcernError"]["code"] == 64


def test_a_set_grows_from_one_member_and_shrinks_again(waiting):
    first = waiting.members[0]
    succeeded(initiate(waiting, entry(waiting, 0, priority=2)))
    succeeded(write(first))
    entries = [entry(waiting, 0, priority=2), entry(waiting, 1), entry(waiting, 2), entry(waiting, 3)]
    assert code_of(reconfigure(first, entries[:3])) == 103
    for size in (2, 3, 4):
        succeeded(reconfigure(first, entries[:size]))
        assert "writeConcernError" not in write(first, w=size)
    waiting.wait_until_healthy()
    assert [(count(member), member.hello()["setVersion"]) for member in waiting.members] == [(4, 4)] * 4
    assert code_of(reconfigure(waiting.members[1], entries[:3])) == 10107
    for size in (3, 2, 1):
        succeeded(reconfigure(first, entries[:size]))
        removed = waiting.members[size]
        wait_until(lambda removed=removed: "setName" not in removed.hello(), "it knows that it is removed")
        assert code_of(removed.command({"replSetGetStatus": 1})) == 93
        removed.stop()
        assert "writeConcernError" not in write(first)
    assert first.hello()["hosts"] == [first.host]


def test_a_member_that_is_added_while_down_gets_its_vote_later(waiting):
    first, second, *_ = waiting.members
    second.stop()
    succeeded(initiate(waiting, entry(waiting, 0)))
    succeeded(reconfigure(first, [entry(waiting, 0), entry(waiting, 1)]))
    assert first.status()["members"][1]["awaitsVote"]
    assert "writeConcernError" not in write(first)
    second.start()
    wait_until(lambda: "awaitsVote" not in first.status()["members"][1], "it votes")
    assert count(second) == 1


def test_the_only_member_can_be_renamed(waiting):
    first = waiting.members[0]
    succeeded(initiate(waiting, entry(waiting, 0)))
    succeeded(reconfigure(first, [{"_id": 0, "host": f"localhost:{first.port}"}]))
    assert first.hello()["me"] == first.hello()["primary"] == f"localhost:{first.port}"
    succeeded(write(first))


def test_a_forced_reconfiguration_revives_a_minority(replica_set):
    succeeded(write(replica_set.primary(), w=3))
    survivor, other = replica_set.secondaries()
    alone = [entry(replica_set, replica_set.members.index(survivor))]
    replica_set.primary().kill()
    other.kill()
    assert code_of(reconfigure(survivor, alone)) == 10107
    succeeded(reconfigure(survivor, alone, force=True))
    assert "writeConcernError" not in write(survivor)
    assert (count(survivor), survivor.hello()["hosts"]) == (2, [survivor.host])


def test_a_seed_that_does_not_resolve_is_waited_for(binary, tmp_path):
    member = Member(binary, tmp_path / "member")
    # A label of this length is refused without asking a name server.
    absent = f"{'x' * 64}.invalid:27017"
    member.flags = ["--replSet", "rs", "--rs-seed", f" {member.host} , {absent},"]
    member.start()
    try:
        wait_until(lambda: f"Cannot reach member {absent}" in member.log, "the failure is logged")
        wait_until(lambda: member.status().get("awaitedMembers") == [absent], "it names the missing member")
        assert (member.hello()["setName"], member.status()["myState"]) == ("rs", 5)
    finally:
        member.close()


def read_to_end(accepted):
    accepted.settimeout(60)
    with accepted, accepted.makefile("rb") as stream:
        return stream.read()


def test_a_member_that_never_answers_is_dialled_again_with_more_patience(binary, tmp_path):
    member = Member(binary, tmp_path / "member")
    with socket.create_server(("127.0.0.1", 0)) as silent, contextlib.closing(member):
        silent.settimeout(60)
        member.flags = ["--replSet", "rs", "--rs-seed", f"{member.host},127.0.0.1:{silent.getsockname()[1]}"]
        started = time.monotonic()
        member.start()
        # Each of the two lanes has a connection of its own.
        for earliest_end in (2, 2, 2 + 4):
            # It also asks each seed whether it is that seed, which is no dial.
            wait_until(lambda: b"oldestFormat" in read_to_end(silent.accept()[0]), "it gives up a dial")
            assert time.monotonic() - started >= earliest_end


def answer_greeting(accepted):
    """Reads one command and no further. Says whether it was a dial."""
    accepted.settimeout(60)
    length, *_ = HEADER.unpack(accepted.recv(HEADER.size, socket.MSG_PEEK))
    request = accepted.recv(length)
    accepted.sendall(op_msg(body_section({"ok": 1})))
    return b"oldestFormat" in request


def test_a_member_that_takes_no_more_bytes_is_dialled_again(binary, tmp_path):
    member = Member(binary, tmp_path / "member")
    with socket.create_server(("127.0.0.1", 0)) as deaf, contextlib.closing(member), contextlib.ExitStack() as held:
        deaf.settimeout(60)
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        member.flags = ["--replSet", "rs", "--rs-seed", f"{member.host},127.0.0.1:{deaf.getsockname()[1]}"]
        started = time.monotonic()
        member.start()
        # One for each of the two lanes, and the third in place of one that is full.
        for _ in range(3):
            wait_until(lambda: answer_greeting(held.enter_context(deaf.accept()[0])), "it dials")
        assert time.monotonic() - started >= 3


def test_advertise_names_a_member_behind_a_port_mapping(running):
    with running("--advertise", "Broker.Example:1234") as server, server.connect() as connection:
        hello = connection.command("admin", {"hello": 1})
        assert (hello["me"], hello["hosts"]) == ("broker.example:1234", ["broker.example:1234"])


def greeting(members, **fields):
    ends = {"from": members.hosts[1], "to": members.hosts[0]}
    return {"mayflyPeer": 1, "set": "rs", **ends, "release": "9.0.0", "oldestFormat": 1, "newestFormat": 1, **fields}


def test_an_incompatible_peer_is_refused_by_name(replica_set):
    first = replica_set.members[0]
    refusal = first.command(greeting(replica_set, oldestFormat=2, newestFormat=3))
    assert f"{replica_set.hosts[1]} (Mayfly 9.0.0, formats 2 to 3)" in refusal["errmsg"]
    assert "belongs to the set rs" in first.command(greeting(replica_set, set="another"))["errmsg"]
    assert succeeded(first.command(greeting(replica_set, newestFormat=3)))["newestFormat"] == 1
    assert first.status()["replicationFormat"] == 1


@pytest.mark.parametrize(
    "frame", [b"", b"\x09\x00", b"\x01\x07", b"\x01\x00" + b"\xff" * 90, b"\x01\x01" + bson.encode({})[:3]]
)
def test_a_malformed_frame_closes_only_its_connection(binary, tmp_path, frame):
    with ReplicaSet(binary, tmp_path, size=2) as members:
        first = members.members[0]
        with first.connect() as connection:
            succeeded(connection.command("admin", greeting(members)))
            connection.send(struct.pack("<I", len(frame)) + frame)
            with pytest.raises(ConnectionError):
                connection.receive()
        assert f"Closing the connection from member {members.hosts[1]}" in first.log
        members.wait_until_healthy()
        assert "writeConcernError" not in write(members.primary(), w=2)
