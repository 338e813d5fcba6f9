"""Flooding producers and a stalled watcher under a limit of 256 MB, on one member and on three."""

import contextlib
import uuid
from datetime import UTC, datetime

import pytest
from pymongo.errors import OperationFailure

from support.flood import MEGABYTE, PAYLOAD, Footprint, flood
from support.replica_set import ReplicaSet
from support.streams import take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

LIMIT = 256 * MEGABYTE
HISTORY = 128 * MEGABYTE
FLAGS = ["--max-memory", "256MB", "--memory-exempt", "db.leases"]


@pytest.fixture(params=["one", "three"])
def deployment(request, running, binary, tmp_path):
    """What a client connects to, and its members."""
    if request.param == "one":
        with running(*FLAGS) as server:
            yield server, [server]
    else:
        with ReplicaSet(binary, tmp_path, *FLAGS) as replica_set:
            # A flood starves three members that share few cores, which must not be taken for a failure.
            replica_set.tolerate_silence()
            yield replica_set, replica_set.members


def check_that_a_request_is_answered(db, request):
    with db.msg.watch([{"$match": {"fullDocument.in_answer_to": request}}]) as answers:
        db.msg_lck.insert_one({"_id": request, "lock_id": "worker"})
        assert db.msg.update_one({"_id": request}, {"$addToSet": {"processed_by": "worker"}}).modified_count == 1
        db.msg.insert_one({"in_answer_to": request, "payload": PAYLOAD})
        db.msg_lck.delete_one({"_id": request})
        assert take(answers)[0]["fullDocument"]["in_answer_to"] == request


def check_that_a_lease_changes_hands(db):
    for owner in (uuid.uuid4().hex, uuid.uuid4().hex):
        free = {"_id": "leader", "expireAt": {"$lt": datetime.now(UTC)}}
        grant = {"$set": {"token": owner, "expireAt": datetime(2020, 1, 1, tzinfo=UTC)}}
        assert db.leases.find_one_and_update(free, grant, upsert=True, return_document=True)["token"] == owner


def is_accepted(queue):
    with contextlib.suppress(OperationFailure):
        return queue.insert_one({"payload": PAYLOAD})


def drain(queue):
    drained = set()
    while batch := [message["_id"] for message in queue.find({"processed_by": []}, limit=500)]:
        queue.update_many({"_id": {"$in": batch}}, {"$addToSet": {"processed_by": "worker"}})
        queue.delete_many({"_id": {"$in": batch}})
        drained.update(batch)
    return drained


def test_one_command_can_mark_a_backlog_that_fills_memory(deployment):
    target, members = deployment
    footprints = [Footprint(member) for member in members]
    with target.client(retryWrites=False) as client:
        acknowledged = flood(client.db.msg, [10])
        # The first mark makes each message larger, and the second leaves its size.
        assert client.db.msg.update_many({}, {"$push": {"processed_by": 1}}).modified_count == len(acknowledged)
        assert client.db.msg.update_many({}, {"$inc": {"processed_by.0": 1}}).modified_count == len(acknowledged)
        assert max(footprint.peak() for footprint in footprints) <= 1.1 * LIMIT


def test_a_flood_is_held_within_the_limit_and_then_drains(deployment):
    target, members = deployment
    footprints = [Footprint(member) for member in members]
    with target.client(retryWrites=False) as client, contextlib.closing(client.db.msg.watch()):
        db = client.db
        baselines = [footprint.resident() for footprint in footprints]
        acknowledged = flood(db.msg, [1, 10, 100, 1000])
        assert len(acknowledged) * len(PAYLOAD) > LIMIT / 2

        answered = min(acknowledged)
        check_that_a_request_is_answered(db, answered)
        check_that_a_lease_changes_hands(db)
        assert drain(db.msg) == acknowledged - {answered}
        wait_until(lambda: is_accepted(db.msg), "writes are accepted again")

        for footprint, baseline in zip(footprints, baselines, strict=True):
            assert footprint.peak() <= 1.1 * LIMIT
            wait_until(lambda: footprint.resident() <= baseline + HISTORY, "memory is given back")  # noqa: B023
        print(f"{len(acknowledged)} documents, peaks of {[each.peak() // MEGABYTE for each in footprints]} MB")
