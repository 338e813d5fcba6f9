"""The memory watermark on one member, or on the primary."""

import subprocess
from datetime import datetime

import pytest
from bson import Int64, ObjectId

from support.errors import code_of, fails_with, succeeded
from support.flood import MEGABYTE, OVERLOAD_LABELS, PAYLOAD, Footprint, flood
from support.observing import numbered
from support.sessions import RawSession
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only


def budget(client):
    return client.admin.command("serverStatus")["memoryBudget"]


def leave_room(client, megabytes):
    """Sets the limit so that the reject mark is that far above what is in use."""
    client.admin.command("setParameter", maxMemory=int((budget(client)["usedBytes"] + megabytes * MEGABYTE) / 0.9))


@pytest.fixture(scope="module")
def full(running):
    """A connection to a server whose reject mark has been set below what it holds."""
    with running("--memory-exempt", "db.leases, state") as server, server.connect() as connection:
        succeeded(connection.command("db", {"insert": "c", "documents": numbered(10)}))
        succeeded(connection.command("db", {"registerMessagingCollection": "c", "lockCollection": "registered"}))
        succeeded(connection.command("admin", {"setParameter": 1, "maxMemory": "128MB", "memoryReject": 1}))
        yield connection


def insert(collection, **fields):
    return {"insert": collection, "documents": [fields]}


def update(collection, change, **options):
    return {"update": collection, "updates": [{"q": {"_id": 1}, "u": change, **options}]}


def bulk_write(*operations):
    return {"bulkWrite": 1, "ops": list(operations), "nsInfo": [{"ns": "db.c"}, {"ns": "db.leases"}]}


@pytest.mark.parametrize(
    ("database", "command"),
    [
        ("db", insert("c")),
        ("db", insert("c", in_answer_to=None)),
        ("db", {"insert": "c", "documents": [{"in_answer_to": 1}, {}]}),
        ("db", insert("leases", payload=PAYLOAD)),
        ("db", update("c", {"$set": {"payload": PAYLOAD}})),
        ("db", update("other", {"$set": {"a": 1}}, upsert=True)),
        ("db", {"findAndModify": "other", "update": {"a": 1}, "upsert": True}),
        ("db", {"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}]}),
        ("db", {"aggregate": "c", "pipeline": [{"$out": "copy"}], "cursor": {}}),
        ("admin", bulk_write({"insert": 1, "document": {}}, {"insert": 0, "document": {}})),
    ],
)
def test_what_adds_data_is_refused_before_any_effect(full, database, command):
    before = full.command("admin", {"ping": 1})["operationTime"]
    reply = full.command(database, command)
    assert (reply["ok"], reply["code"], reply["errorLabels"]) == (0, 146, OVERLOAD_LABELS)
    assert reply["operationTime"] == before


@pytest.mark.parametrize(
    ("database", "command"),
    [
        ("db", {"find": "c", "sort": {"n": 1}, "batchSize": 2}),
        ("db", {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}}),
        ("db", {"delete": "c", "deletes": [{"q": {"_id": 9}, "limit": 1}]}),
        ("db", {"findAndModify": "c", "query": {"_id": 8}, "remove": True}),
        ("db", update("c", {"$addToSet": {"processed_by": "me"}})),
        ("db", insert("c", in_answer_to=ObjectId(), payload=PAYLOAD)),
        ("db", update("dm_me", {"$set": {"in_answer_to": ObjectId()}}, upsert=True)),
        ("db", insert("msg_lck", lock_id="me")),
        ("db", insert("msg_lck_topic", lock_id="me")),
        ("db", insert("registered")),
        ("db", update("msg_participants", {"$set": {"last_seen": 1}}, upsert=True)),
        ("db", update("leases", {"$set": {"token": 1}}, upsert=True)),
        ("state", insert("checkpoints")),
        ("db", {"createIndexes": "c", "indexes": [{"key": {"_id": 1}, "name": "_id_"}]}),
        ("db", {"createIndexes": "new", "indexes": [{"key": {"a": 1}, "name": "a"}]}),
        ("db", {"registerMessagingCollection": "new", "senderId": "me"}),
        ("admin", bulk_write({"insert": 1, "document": {}}, {"delete": 0, "filter": {"_id": 7}})),
        ("admin", {"pauseConsumer": 1, "appName": "somebody"}),
        ("admin", {"listConsumers": 1}),
    ],
)
def test_what_drains_a_queue_passes(full, database, command):
    succeeded(full.command(database, command))


def test_a_write_that_was_applied_is_not_refused_when_it_is_retried(running):
    with running() as server, server.connect() as connection:
        retryable = {**insert("c", _id=1), "lsid": RawSession(connection, "db").id, "txnNumber": Int64(1)}
        succeeded(connection.command("db", retryable))
        succeeded(connection.command("admin", {"setParameter": 1, "maxMemory": "1MB"}))
        assert succeeded(connection.command("db", retryable))["n"] == 1
        assert code_of(connection.command("db", {**retryable, "txnNumber": Int64(2)})) == 146
        succeeded(connection.command("admin", {"setParameter": 1, "maxMemory": "1GB"}))
        succeeded(connection.command("db", insert("c")))


def test_a_small_request_that_adds_much_is_stopped_without_the_labels_for_a_retry(running):
    with running() as server, server.client(retryWrites=False) as client:
        client.db.c.insert_many(numbered(200))
        leave_room(client, 16)
        doubling = [{"$set": {"a": "x" * 64}}, *[{"$set": {"a": {"$concat": ["$a", "$a"]}}}] * 13]
        reply = client.db.command("update", "c", updates=[{"q": {}, "u": doubling, "multi": True}])
        assert (code_of(reply), "errorLabels" in reply) == (146, False)
        assert 0 < client.db.c.count_documents({"a": {"$exists": True}}) < 50


def test_a_rewrite_whose_snapshot_keeps_the_old_versions_is_stopped_at_the_limit(running):
    with running() as server, server.client() as client:
        client.db.c.insert_many({"n": 0, "payload": PAYLOAD} for _ in range(3000))
        leave_room(client, 8)
        with fails_with(146):
            client.db.c.aggregate([{"$project": {"n": {"$literal": 1}}}, {"$merge": "c"}])
        assert 0 < client.db.c.count_documents({"n": 1}) < 1500


def test_a_batch_that_is_let_in_has_room_for_its_copy_to_a_slow_secondary(replica_set):
    replica_set.tolerate_silence()
    primary = replica_set.primary()
    replica_set.secondaries()[0].pause()
    batch = {"insert": "c", "documents": [{"payload": PAYLOAD}] * 600}
    with primary.direct_client() as client, primary.connect() as connection:
        for megabytes in range(22, 100, 4):
            leave_room(client, megabytes)
            if (reply := connection.command("db", batch))["ok"]:
                break
    assert succeeded(reply)["n"] == 600


def test_the_reserve_is_bounded_and_answers_leave_some_for_leases(running):
    with running("--memory-exempt", "db.leases") as server, server.client() as client, server.connect() as connection:
        leave_room(client, 8)
        answer = insert("c", in_answer_to=1, payload=PAYLOAD)
        assert any(code_of(connection.command("db", answer)) == 146 for _ in range(2000))
        client.db.leases.insert_one({})
        assert budget(client)["usedBytes"] <= budget(client)["limitBytes"]


def test_an_open_transaction_counts(running):
    with running() as server, server.client(retryWrites=False) as client, client.start_session() as session:
        client.db.create_collection("c")
        leave_room(client, 16)
        session.start_transaction()
        with fails_with(146):
            for _ in range(100):
                client.db.c.insert_many([{"payload": PAYLOAD} for _ in range(10)], session=session)
        session.commit_transaction()
        assert 100 < client.db.c.count_documents({}) < 1000


def test_a_request_too_large_to_hold_is_refused_as_it_arrives(running):
    with running() as server, server.client() as client, server.connect() as connection:
        footprint = Footprint(server)
        leave_room(client, 8)
        before = footprint.peak()
        reply = connection.command("db", {"insert": "c", "documents": [{"payload": PAYLOAD}] * 2200})
        assert (reply["code"], reply["errorLabels"]) == (146, OVERLOAD_LABELS)
        succeeded(connection.command("db", insert("c")))
        assert footprint.peak() - before < 16 * MEGABYTE


@pytest.mark.parametrize("how", ["delete", "drop"])
def test_history_gives_way_so_that_there_is_room_again(running, how):
    with running() as server, server.client(retryWrites=False) as client, server.connect() as connection:
        leave_room(client, 32)
        flood(client.db.c, [1])
        client.db.c.drop() if how == "drop" else client.db.c.delete_many({})
        large = insert("c", payload=PAYLOAD * 50)
        wait_until(lambda: connection.command("db", large)["ok"], "writes are accepted again")


def test_memory_returns_to_its_baseline_after_insert_mark_and_delete(running):
    with running("--oplogSize", "1") as server, server.client() as client:
        queue = client.db.c
        queue.create_index([("processed_by", 1), ("n", 1)])
        baseline = budget(client)["usedBytes"]
        for _ in range(20):
            queue.insert_many({"processed_by": [], "payload": PAYLOAD} for _ in range(100))
            for consumer in "ab":
                assert queue.update_many({}, {"$addToSet": {"processed_by": consumer}}).modified_count == 100
            assert queue.delete_many({"processed_by": "a"}).deleted_count == 100
        assert set(client.db.command("validate", "c")["keysPerIndex"].values()) == {0}
        wait_until(lambda: budget(client)["usedBytes"] < baseline + 8 * MEGABYTE, "the 40 MB are free again")


def test_expiry_and_replication_go_on_while_every_member_refuses_inserts(replica_set):
    replica_set.tolerate_silence()
    with replica_set.client(w=3) as client:
        client.db.c.create_index("at", expireAfterSeconds=0)
        client.db.c.insert_many(numbered(3))
        for member in replica_set.members:
            succeeded(member.command({"setParameter": 1, "maxMemory": "128MB", "memoryReject": 1}))
        assert code_of(replica_set.primary().command(insert("c"), "db")) == 146
        client.db.c.update_one({"_id": 0}, {"$set": {"at": datetime(2020, 1, 1)}})
        client.db.c.delete_one({"_id": 1})
    for member in replica_set.members:
        wait_until(lambda member=member: member.command({"count": "c"}, "db")["n"] == 1, "one document is left")


def test_a_flood_does_not_break_a_consumer_that_is_behind(running):
    with running() as server, server.client(retryWrites=False) as client, client.db.c.watch() as behind:
        leave_room(client, 32)
        acknowledged = flood(client.db.c, [10, 1])
        assert set(changed_ids(take(behind, len(acknowledged)))) == acknowledged
        wait_until(lambda: "past the warning mark" in server.log or "reject mark" in server.log, "it is logged")


@pytest.mark.parametrize("flags", [["--max-memory", "lots"], ["--max-memory", "1KB"], ["--memory-reject", "101"]])
def test_bad_flags_are_refused(binary, flags):
    finished = subprocess.run([binary, *flags], capture_output=True, text=True, check=False)
    assert (finished.returncode, flags[0] in finished.stderr) == (2, True)


def test_the_marks_can_be_changed_live(running):
    with running("--max-memory", "1.5g", "--memory-warn", "50") as server, server.client() as client:
        marks = ["warnBytes", "rejectBytes", "limitBytes"]
        assert [budget(client)[mark] // MEGABYTE for mark in marks] == [768, 1382, 1536]
        client.admin.command("setParameter", maxMemory="1000MB", memoryWarn=10, memoryReject=20)
        for bad in [{"memoryWarn": 0}, {"memoryReject": 101}, {"maxMemory": "lots"}, {"maxMemory": -1}]:
            with fails_with(2):
                client.admin.command("setParameter", **bad)
        assert [budget(client)[mark] // MEGABYTE for mark in marks] == [100, 200, 1000]
