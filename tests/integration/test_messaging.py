"""Morphium's commands, `lock_released`, and the figures by topic."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from support.errors import fails_with
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

ASKING = [{"$match": {"operationType": {"$in": ["insert", "lock_released"]}}}]
PAST = datetime(2020, 1, 1, tzinfo=UTC)


def register(db, sender="a"):
    return db.command("registerMessagingCollection", "msg", lockCollection="locks", senderId=sender)


def figures(db):
    listed = db.command("getMessagingStats")["collections"]
    return next((each for each in listed if each["namespace"] == db.msg.full_name), None)


def release(db, key):
    db.locks.insert_one({"_id": key})
    db.locks.delete_one({"_id": key})


def test_hello_has_the_flags(db):
    hello = db.command("hello")
    assert [hello[flag] for flag in ["poppyDB", "morphiumServer", "inMemoryBackend"]] == [True] * 3


def test_registering_counts_each_sender_once(db):
    replies = [register(db, sender) for sender in "aab"]
    assert [reply["subscriberCount"] for reply in replies] == [1, 1, 2]
    assert (replies[0]["collection"], replies[0]["lockCollection"]) == (db.msg.full_name, db.locks.full_name)
    assert db.command("unregisterMessagingSubscriber", "msg", senderId="a")["remainingSubscribers"] == 1
    assert figures(db)["subscribers"] == 1


def test_bad_registrations_are_refused(db):
    with fails_with(26):
        db.command("unregisterMessagingSubscriber", "msg", senderId="a")
    for code, fields in [(2, {"lockCollection": "msg"}), (14, {"senderId": 1}), (2, {"senderId": "x" * 2000})]:
        with fails_with(code):
            db.command("registerMessagingCollection", "msg", **fields)
    assert figures(db) is None


def test_a_registration_goes_with_its_last_subscriber_and_its_collection(db):
    db.create_collection("msg")
    register(db)
    db.command("unregisterMessagingSubscriber", "msg", senderId="a")
    assert figures(db)["subscribers"] == 0
    db.msg.drop()
    wait_until(lambda: figures(db) is None, "the registration is gone")


def test_lock_released_reaches_only_streams_that_ask_even_if_they_came_first(db):
    with db.msg.watch(ASKING) as asking, db.msg.watch() as plain, db.other.watch(ASKING) as elsewhere:
        register(db)
        db.locks.delete_one({"_id": "never held"})
        release(db, "lock")
        for collection in (db.msg, db.other):
            collection.insert_one({"_id": "message"})
        released, inserted = take(asking, 2)
        assert changed_ids([released, inserted, *take(plain), *take(elsewhere)]) == ["lock", *["message"] * 3]
    assert (released["operationType"], released["lockCollection"]) == ("lock_released", "locks")
    assert released["ns"] == {"db": db.name, "coll": "msg"}


def test_lock_released_fires_however_the_lock_goes(client, db):
    register(db)
    db.locks.create_index("delete_at", expireAfterSeconds=0)
    db.locks.insert_many([{"_id": "found"}, {"_id": "in a transaction"}])
    with db.msg.watch(ASKING) as stream:
        db.locks.find_one_and_delete({"_id": "found"})
        with client.start_session() as session, session.start_transaction():
            db.locks.delete_many({}, session=session)
        db.locks.insert_one({"_id": "expired", "delete_at": PAST})
        assert changed_ids(take(stream, 3)) == ["found", "in a transaction", "expired"]


def test_a_stream_resumes_from_lock_released_and_replays_it(db):
    register(db)
    with db.msg.watch(ASKING) as stream:
        release(db, 1)
        release(db, 2)
        first, second = take(stream, 2)
    with db.msg.watch(ASKING, resume_after=first["_id"]) as resumed:
        assert take(resumed) == [second]


def test_the_figures_show_a_consumer_that_works_slowly(db):
    register(db)
    db.msg.create_index("delete_at", expireAfterSeconds=0)
    a_minute_ago, later = int(time.time() * 1000) - 60_000, datetime.now(UTC) + timedelta(hours=1)
    db.msg.insert_many(
        [
            {"_id": 1, "topic": "slow", "processed_by": [], "timestamp": a_minute_ago, "delete_at": later},
            {"_id": 2, "topic": "slow", "processed_by": [], "timestamp": a_minute_ago + 50_000},
            {"_id": 3, "topic": "slow", "processed_by": [], "delete_at": PAST},
            {"_id": 4, "topic": "slow", "processed_by": [], "delete_at": later},
            {"_id": 5, "name": "prompt", "processed_by": ["a"], "timestamp": 0},
            {"_id": 6, "name": "prompt", "processed_by": ["a"], "delete_at": PAST},
        ]
    )
    db.msg.delete_one({"_id": 4})
    db.locks.insert_one({"_id": 1})
    wait_until(lambda: db.msg.count_documents({}) == 3, "two messages have expired")
    before_it_is_stored = figures(db)["topics"]
    wait_until(lambda: db.client.config.messagingExpiries.find_one({"_id.namespace": db.msg.full_name}), "it is stored")

    for prompt, slow in [before_it_is_stored, figures(db)["topics"]]:
        assert prompt == {
            "topic": "prompt",
            "unprocessed": 0,
            "oldestAgeMillis": 0,
            "locksHeld": 0,
            "expiredUnprocessed": 0,
        }
        assert slow.pop("oldestAgeMillis") >= 60_000
        assert slow == {"topic": "slow", "unprocessed": 2, "locksHeld": 1, "expiredUnprocessed": 1}


def test_expiries_of_topics_beyond_the_limit_are_counted_together(running):
    with running() as server, server.client() as client:
        db, counts = client.bus, client.config.messagingExpiries

        def expire(topics):
            db.msg.insert_many({"topic": topic, "delete_at": PAST} for topic in topics)
            db.msg.delete_many({})

        register(db)
        # In steps, because a sweep stores only as many counts as fit in its share of time.
        for end in range(1000, 10_001, 1000):
            expire(map(str, range(end - 1000, end)))
            wait_until(lambda end=end: counts.estimated_document_count() == end, "each topic has its count")
        expire(["0", "new", "newer"])
        wait_until(lambda: counts.estimated_document_count() == 10_001, "the others have theirs")
        expired = {each["topic"]: each["expiredUnprocessed"] for each in figures(db)["topics"]}
        assert (len(expired), expired["0"], expired["(other)"]) == (10_001, 2, 2)
