"""Streams, pauses, registrations and the memory watermark on three members."""

from datetime import UTC, datetime

import pytest

from support.errors import code_of, fails_with, succeeded
from support.flood import OVERLOAD_LABELS
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

ASKING = [{"$match": {"operationType": {"$in": ["insert", "lock_released"]}}}]


def consumer_at(member):
    return member.direct_client(appName="worker", readPreference="nearest")


def test_consumers_are_listed_and_paused_on_every_member(replica_set):
    secondary, other = replica_set.secondaries()
    with replica_set.client() as client, consumer_at(secondary) as consumer:
        with consumer.db.c.watch(max_await_time_ms=1) as stream, consumer_at(other) as second, second.db.c.watch():
            client.admin.command("pauseConsumer", appName="worker", namespace="db.c")
            client.db.c.insert_one({"_id": 1})

            def lagging():
                listed = succeeded(other.command({"listConsumers": 1}))["consumers"]
                return {(each["member"], each["state"]) for each in listed if each["lagEntries"]}

            wait_until(lambda: lagging() == {(secondary.host, "paused"), (other.host, "paused")}, "both lag")
            assert stream.try_next() is None
            with fails_with(96):
                consumer.db.c.find_one()
            client.admin.command("resumeConsumer", appName="worker")
            assert changed_ids(take(stream)) == [1]
        other.kill()
        assert client.admin.command("listConsumers")["unreachable"] == [other.host]


def test_pauses_registrations_and_counts_outlive_a_failover(replica_set):
    def expired():
        (collection,) = client.admin.command("getMessagingStats")["collections"]
        return [topic["expiredUnprocessed"] for topic in collection["topics"]]

    with replica_set.client() as client, replica_set.client(appName="worker") as consumer:
        db = client.db
        db.command("registerMessagingCollection", "msg", lockCollection="locks", senderId="a")
        db.msg.create_index("delete_at", expireAfterSeconds=0)
        db.msg.insert_one({"topic": "t", "delete_at": datetime(2020, 1, 1, tzinfo=UTC)})
        wait_until(lambda: expired() == [1], "the message has expired")
        pause = client.admin.command("pauseConsumer", appName="worker", namespace="db.msg")["pause"]
        with db.msg.watch(ASKING) as stream:
            db.locks.insert_one({"_id": "lock"})
            primary = replica_set.primary()
            primary.kill()
            # The driver would spend 30 s on closing the old cursor, if nobody answered at its address.
            primary.start()
            replica_set.wait_until_healthy()
            db.locks.delete_one({"_id": "lock"})
            assert changed_ids(take(stream)) == ["lock"]
        assert (client.admin.command("listConsumers")["pauses"], expired()) == ([pause], [1])
        with fails_with(96):
            consumer.db.msg.find_one()


def test_a_stream_resumes_on_a_member_that_has_not_reached_its_token(replica_set):
    behind = replica_set.secondaries()[0]
    with replica_set.client() as client, consumer_at(behind) as consumer, client.db.c.watch() as stream:
        replica_set.partition(behind)
        for number in range(3):
            client.db.c.insert_one({"_id": number})
        with consumer.db.c.watch(resume_after=take(stream)[0]["_id"], max_await_time_ms=1) as resumed:
            assert resumed.try_next() is None
            replica_set.heal()
            assert changed_ids(take(resumed, 2)) == [1, 2]


def test_the_primary_heeds_a_secondarys_memory(replica_set):
    primary, secondary = replica_set.primary(), replica_set.secondaries()[0]

    def insert(collection):
        return primary.command({"insert": collection, "documents": [{}]}, "db")

    succeeded(secondary.command({"setParameter": 1, "maxMemory": "1MB"}))
    wait_until(lambda: code_of(insert("msg")) == 146, "the primary refuses")
    refusal = insert("msg")
    assert (refusal["errorLabels"], "secondary" in refusal["errmsg"]) == (OVERLOAD_LABELS, True)
    succeeded(insert("msg_lck"))
    replica_set.wait_until_equal("db")
    succeeded(secondary.command({"setParameter": 1, "maxMemory": "1GB"}))
    wait_until(lambda: insert("msg")["ok"], "the primary accepts again")
