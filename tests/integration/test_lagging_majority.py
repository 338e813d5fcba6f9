"""What commands answer in a set of three whose secondaries lag, or have left."""

import pytest
from bson import Int64

from support.errors import code_of, succeeded
from support.observing import ids
from support.replica_set import ReplicaSet
from support.sessions import RawSession
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

MAJORITY = {"readConcern": {"level": "majority"}}


def insert(key, w):
    return {"insert": "c", "documents": [{"_id": key}], "writeConcern": {"w": w}}


def hold_back(members, is_on=True):
    for member in members:
        member.set_fail_point("stopReplProducer", is_on)


def open_stream(member):
    opened = member.command({"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}}, "db")
    return {"getMore": succeeded(opened)["cursor"]["id"], "collection": "c"}


@pytest.fixture
def members(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, "--oplogSize", "1") as members:
        members.tolerate_silence()
        yield members


@pytest.fixture
def connection(members):
    with members.primary().connect() as connection:
        yield connection


def test_a_majority_read_gives_a_time_that_the_next_one_need_not_wait_for(members, connection):
    succeeded(connection.command("db", insert(1, w=3)))
    secondaries = members.secondaries()
    hold_back(secondaries)
    pending = succeeded(connection.command("db", insert(2, w=1)))["operationTime"]
    time = connection.command("db", {"find": "c", **MAJORITY})["operationTime"]
    assert time < pending
    again = connection.command("db", {"find": "c", "readConcern": {"level": "majority", "afterClusterTime": time}})
    assert ids(again["cursor"]["firstBatch"]) == [1]
    hold_back(secondaries, False)


def test_a_commit_waits_for_its_concern_beyond_the_lifetime_of_its_transaction(members, connection):
    succeeded(connection.command("db", insert(1, w=3)))
    succeeded(connection.command("admin", {"setParameter": 1, "transactionLifetimeLimitSeconds": 2}))
    hold_back(members.secondaries()[:1])

    def commit_in_time():
        session = RawSession(connection, "db")
        session.begin(1, {"insert": "c", "documents": [{}]})
        commit = {"commitTransaction": 1, "lsid": session.id, "txnNumber": Int64(1), "autocommit": False}
        reply = connection.command("admin", commit | {"writeConcern": {"w": 3, "wtimeout": 2100}})
        return reply["ok"] and reply

    assert wait_until(commit_in_time, "a transaction commits")["writeConcernError"]["code"] == 64


def test_a_commit_quorum_may_be_as_large_as_the_set(connection):
    index = {"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}]}
    assert [code_of(connection.command("db", index | {"commitQuorum": count})) for count in (4, 3)] == [278, 0]


def test_a_stream_on_a_member_that_is_removed_can_resume_elsewhere(members, connection):
    leaver = members.secondaries()[0]
    get_more = open_stream(leaver)
    config = connection.command("admin", {"replSetGetConfig": 1})["config"]
    others = [each for each in config["members"] if each["host"] != leaver.host]
    smaller = {**config, "version": config["version"] + 1, "members": others}
    succeeded(connection.command("admin", {"replSetReconfig": smaller}))
    wait_until(lambda: not leaver.hello()["secondary"], "it knows that it is removed")
    reply = leaver.command(get_more, "db")
    assert (reply["code"], reply["errorLabels"]) == (13436, ["ResumableChangeStreamError"])


def test_a_resync_ends_a_stream_with_an_error_from_which_drivers_resume(members, connection):
    lagging = members.secondaries()[0]
    get_more = open_stream(lagging)
    hold_back([lagging])
    for _ in range(4):
        succeeded(connection.command("db", {"insert": "other", "documents": [{"text": "x" * 2**20}]}))
    hold_back([lagging], False)
    wait_until(lambda: "The copy is complete" in lagging.log, "it has been copied to")
    assert code_of(lagging.command(get_more, "db")) == 43
    assert [each["cause"] for each in lagging.command({"listConsumers": 1, "local": True})["consumers"]] == ["resynced"]


def test_writes_wait_once_too_much_lacks_a_majority(members, connection):
    def write(size, **options):
        documents = [{"text": "x" * size}]
        return connection.command("db", {"insert": "c", "documents": documents, "writeConcern": {"w": 1}, **options})

    secondaries = members.secondaries()
    hold_back(secondaries)
    for _ in range(31):
        succeeded(write(2**20))
    succeeded(write(2**21))
    wait_until(lambda: code_of(write(0, maxTimeMS=100)) == 50, "a write waits until its time is up")
    hold_back(secondaries, False)
    succeeded(write(0))
