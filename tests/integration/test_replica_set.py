"""What clients see of a healthy replica set. The codes and field names are those of mongod 8.0."""

import datetime
import re
import uuid

import pytest
from bson import Decimal128, Int64
from pymongo import ReadPreference, WriteConcern
from pymongo.read_concern import ReadConcern

from support.errors import code_of, succeeded
from support.replica_set import ReplicaSet
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only


@pytest.fixture(scope="module")
def members(binary, tmp_path_factory):
    with ReplicaSet(binary, tmp_path_factory.mktemp("set"), "--rs-priorities", "2,1,0") as members:
        wait_until(lambda: members.primary() is members.members[0], "the preferred member leads")
        members.wait_until_healthy()
        assert [each.hello()["setVersion"] for each in members.members] == [1, 1, 1]
        # These tests count on the same primary, however slow the build or busy the machine.
        members.tolerate_silence()
        wait_until(lambda: all(each.hello()["setVersion"] > 1 for each in members.members), "all have the setting")
        yield members


@pytest.fixture(scope="module")
def client(members):
    with members.client() as client:
        yield client


@pytest.fixture
def lagging(members):
    """Holds back the members that it is called with, until the test ends."""

    def hold_back(*chosen):
        for member in members.members:
            member.set_fail_point("stopReplProducer", member in chosen)

    yield hold_back
    hold_back()


def insert(member, db, document_id, **concern):
    return member.command({"insert": "c", "documents": [{"_id": document_id}], "writeConcern": concern}, db.name)


def found(member, db, **read_concern):
    reply = succeeded(member.command({"find": "c", "readConcern": read_concern}, db.name))
    return [document["_id"] for document in reply["cursor"]["firstBatch"]]


def test_hello_describes_the_set(members):
    first, second, passive = members.members
    for member in members.members:
        hello = member.hello()
        assert (hello["hosts"], hello["passives"]) == ([first.host, second.host], [passive.host])
        assert (hello["setName"], hello["setVersion"]) == ("rs", 2)
        assert (hello["primary"], hello["me"]) == (first.host, member.host)
        assert (hello["isWritablePrimary"], hello["secondary"]) == (member is first, member is not first)
        assert ("electionId" in hello, "passive" in hello) == (member is first, member is passive)
        assert list(hello["lastWrite"]) == ["opTime", "lastWriteDate", "majorityOpTime", "majorityWriteDate"]


def test_status_shows_every_member_and_its_release(members):
    observer = members.members[1]
    expected = ["PRIMARY", "SECONDARY", "SECONDARY"]
    wait_until(lambda: [each["stateStr"] for each in observer.status()["members"]] == expected, "all have reported")
    status = observer.status()
    assert (status["set"], status["myState"], status["majorityVoteCount"]) == ("rs", 2, 2)
    assert [each["name"] for each in status["members"]] == members.hosts
    assert [each.get("self", False) for each in status["members"]] == [False, True, False]
    assert all(each["health"] == 1 and re.fullmatch(r"\d+\.\d+\.\d+", each["release"]) for each in status["members"])


def test_a_secondary_refuses_what_needs_the_primary(members, db):
    secondary = members.members[1]
    refusal = insert(secondary, db, 1)
    assert (code_of(refusal), refusal["errmsg"]) == (10107, "not primary")
    assert refusal["topologyVersion"] == secondary.hello()["topologyVersion"]
    session = {"lsid": {"id": db.command("startSession")["id"]["id"]}, "txnNumber": Int64(1)}
    retryable = secondary.command({"insert": "c", "documents": [{}], **session}, db.name)
    assert retryable["errorLabels"] == ["RetryableWriteError"]
    begin = {"find": "c", "startTransaction": True, "autocommit": False, **session}
    assert secondary.command(begin, db.name)["errorLabels"] == ["TransientTransactionError"]
    assert code_of(secondary.command({"find": "c", "readConcern": {"level": "linearizable"}}, db.name)) == 10107
    with secondary.connect() as connection:
        assert code_of(connection.command(db.name, {"find": "c"})) == 13435


def test_every_kind_of_write_reaches_the_secondaries(members, client, db):
    db.create_collection("capped", capped=True, size=4096, max=3)
    db.create_collection("checked", validator={"n": {"$gt": 0}}, collation={"locale": "de", "strength": 1})
    db.capped.insert_many([{"n": n} for n in range(10)])
    db.checked.insert_one({"_id": "Ä", "n": Decimal128("1.5"), "at": datetime.datetime(2020, 1, 1)})
    db.c.insert_many([{"_id": n, "tags": [n, -n], "u": uuid.uuid4().hex} for n in range(6000)])
    db.c.create_index("tags")
    db.c.create_index("u", unique=True, partialFilterExpression={"_id": {"$gt": 5}})
    db.c.drop_index("tags_1")
    db.c.update_many({"_id": {"$lt": 50}}, {"$push": {"tags": "x"}})
    db.c.replace_one({"_id": 60}, {"new": True})
    db.c.delete_many({"_id": {"$gte": 100}})
    db.c.rename("renamed")
    db.gone.insert_one({})
    db.gone.drop()
    with client.start_session() as session, session.start_transaction():
        db.made.insert_one({"_id": 1}, session=session)
        db.renamed.delete_one({"_id": 1}, session=session)
        db.renamed.insert_one({"_id": 1, "u": "again"}, session=session)
    assert set(members.wait_until_equal(db.name)) == {"capped", "checked", "renamed", "made"}
    copy = db.with_options(read_preference=ReadPreference.SECONDARY)
    assert list(copy.list_collections()) == list(db.list_collections())
    assert list(copy.renamed.find()) == list(db.renamed.find())
    assert copy.checked.count_documents({"_id": "a"}) == 1
    last = db.renamed.find_one({"_id": 99})
    assert copy.renamed.find_one({"u": last["u"], "_id": {"$gt": 5}}, hint="u_1") == last


def test_documents_of_the_largest_size_are_replicated(members, db):
    db.c.insert_many([{"_id": n, "text": str(n) * (16 * 2**20 - 100)} for n in range(3)])
    assert members.wait_until_equal(db.name).keys() == {"c"}


def test_db_hash_is_mongods(members, db):
    db.c.insert_one({"_id": 1})
    reply = members.primary().command({"dbHash": 1}, db.name)
    assert reply["collections"] == {"c": "ac31f467545a7db3022b1c5083a9a0a0"}
    assert reply["md5"] == "06c537c7a8d9f0484918dfa91da0ddf6"


def test_a_write_waits_for_as_many_members_as_it_asks(members, db, lagging):
    primary, second, third = members.members
    assert "writeConcernError" not in insert(primary, db, 1, w=3)
    assert found(second, db) == found(third, db) == [1]
    assert insert(primary, db, 2, w=4)["writeConcernError"]["code"] == 100
    lagging(third)
    assert "writeConcernError" not in insert(primary, db, 3, w="majority")
    late = insert(primary, db, 4, w=3, wtimeout=20)
    assert (late["n"], late["writeConcernError"]["code"]) == (1, 64)
    asked = {"w": 3, "wtimeout": 20, "provenance": "clientSupplied"}
    assert late["writeConcernError"]["errInfo"] == {"wtimeout": True, "writeConcern": asked}
    limited = primary.command({"delete": "c", "deletes": [{"q": {"_id": 4}, "limit": 1}], **LIMITED}, db.name)
    assert limited["writeConcernError"]["code"] == 50


LIMITED = {"writeConcern": {"w": 3}, "maxTimeMS": 200}


def test_what_no_majority_holds_is_hidden_from_majority_reads_and_streams(members, db, lagging):
    primary, *others = members.members
    db.c.insert_one({"_id": 1})
    with db.c.watch(max_await_time_ms=10) as stream:
        lagging(*others)
        written = insert(primary, db, 2, w=1)
        assert insert(primary, db, 3, wtimeout=20)["writeConcernError"]["code"] == 64
        assert found(primary, db) == [1, 2, 3]
        assert found(primary, db, level="majority") == found(primary, db, level="snapshot") == [1]
        assert stream.try_next() is None
        for concern in ({"level": "linearizable"}, {"level": "majority", "afterClusterTime": written["operationTime"]}):
            assert code_of(primary.command({"find": "c", "readConcern": concern, "maxTimeMS": 30}, db.name)) == 50
        lagging()
        assert changed_ids(take(stream, 2)) == [2, 3]
    assert found(primary, db, level="linearizable") == [1, 2, 3]


@pytest.mark.parametrize("is_default", [False, True])
def test_every_batch_of_a_majority_read_hides_it(members, db, lagging, is_default):
    def set_default(concern):
        succeeded(primary.command({"setDefaultRWConcern": 1, "defaultReadConcern": concern}))

    primary, *others = members.members
    db.c.insert_many([{"_id": 1}, {"_id": 2}])
    set_default({"level": "majority"} if is_default else {})
    lagging(*others)
    insert(primary, db, 3, w=1)
    concern = {} if is_default else {"readConcern": {"level": "majority"}}
    cursor = primary.command({"find": "c", "batchSize": 1, **concern}, db.name)["cursor"]
    rest = primary.command({"getMore": cursor["id"], "collection": "c"}, db.name)["cursor"]
    lagging()
    set_default({})
    assert cursor["firstBatch"] + rest["nextBatch"] == [{"_id": 1}, {"_id": 2}]


def test_a_causal_read_on_a_secondary_waits_for_the_write(members, db, lagging):
    primary, second, _ = members.members
    lagging(second)
    time = insert(primary, db, 1)["operationTime"]
    read = {"find": "c", "readConcern": {"afterClusterTime": time}, "$readPreference": {"mode": "secondary"}}
    with second.connect() as connection:
        connection.start(db.name, {**read, "$clusterTime": primary.hello()["$clusterTime"]})
        lagging()
        assert connection.receive().document["cursor"]["firstBatch"] == [{"_id": 1}]


def test_a_transaction_sees_its_sessions_unacknowledged_write(members, client, db, lagging):
    db.c.insert_one({"_id": 1, "n": 0})
    lagging(*members.members[1:])
    db.c.with_options(write_concern=WriteConcern(w=1)).update_one({}, {"$inc": {"n": 1}})
    with client.start_session() as session, session.start_transaction(ReadConcern("snapshot")):
        db.c.update_one({}, {"$inc": {"n": 1}}, session=session)
        lagging()
    assert db.c.find_one()["n"] == 2


def test_a_stream_resumes_on_any_member(members, db):
    with db.c.watch() as stream:
        db.c.insert_many([{"_id": n} for n in range(5)])
        token = take(stream, 2)[-1]["_id"]
    members.wait_until_equal(db.name)
    for member in members.members:
        with member.direct_client() as direct, direct[db.name].c.watch(resume_after=token) as resumed:
            assert changed_ids(take(resumed, 3)) == [2, 3, 4]


def test_expiry_is_replicated(members, db):
    db.c.create_index("at", expireAfterSeconds=0)
    db.c.insert_many([{"_id": 1, "at": datetime.datetime(2020, 1, 1)}, {"_id": 2}])
    wait_until(lambda: all(found(member, db) == [2] for member in members.members), "every member has dropped it")


def test_the_replica_set_commands_check_their_arguments(members):
    primary, second, passive = members.members
    assert code_of(primary.command({"replSetFreeze": 5})) == 95
    assert second.command({"replSetFreeze": 0})["info"] == "unfreezing"
    assert code_of(second.command({"replSetStepDown": 20})) == 10107
    assert code_of(primary.command({"replSetStepDown": 5})) == code_of(primary.command({"replSetStepDown": -1})) == 2
    assert code_of(primary.command({"replSetStepUp": 1})) == 0
    assert code_of(passive.command({"replSetStepUp": 1})) == 125
    assert code_of(second.command({"replSetInitiate": {}})) == 23
