"""Watching a collection."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from pymongo.errors import OperationFailure

from support.errors import fails_with, succeeded
from support.observing import numbered, operations, wait_for_operations
from support.streams import changed_ids, take
from support.waiting import wait_until

# Far longer than a connection waits for a reply: an answer proves that the getMore was woken.
AN_HOUR = 3_600_000


@pytest.fixture(autouse=True)
def _collection(db):
    db.create_collection("c")


def park_watcher(connection, db, match):
    pipeline = [{"$changeStream": {}}, {"$match": match}]
    cursor = succeeded(connection.command(db.name, {"aggregate": "c", "pipeline": pipeline, "cursor": {}}))["cursor"]
    connection.start(db.name, {"getMore": cursor["id"], "collection": "c", "maxTimeMS": AN_HOUR, "comment": db.name})
    return cursor["id"]


def test_each_kind_of_write_has_its_event(db):
    with db.c.watch() as stream:
        db.c.insert_one({"_id": 1, "a": 1, "b": 1, "padding": "x" * 200})
        db.c.update_one({"_id": 1}, {"$set": {"a": 2}, "$unset": {"b": 1}})
        db.c.replace_one({"_id": 1}, {"c": 3})
        db.c.delete_one({"_id": 1})
        events = insert, update, replace, delete = take(stream, 4)

    assert [event["operationType"] for event in events] == ["insert", "update", "replace", "delete"]
    assert list(insert) == ["_id", "operationType", "clusterTime", "wallTime", "fullDocument", "ns", "documentKey"]
    assert (insert["ns"], insert["fullDocument"]["a"]) == ({"db": db.name, "coll": "c"}, 1)
    assert update["updateDescription"] == {"updatedFields": {"a": 2}, "removedFields": ["b"], "truncatedArrays": []}
    assert replace["fullDocument"] == {"_id": 1, "c": 3}
    assert "fullDocument" not in update | delete
    assert changed_ids(events) == [1] * 4
    for order in [[event["_id"]["_data"] for event in events], [event["clusterTime"] for event in events]]:
        assert all(earlier < later for earlier, later in itertools.pairwise(order))


def test_only_real_changes_to_this_collection_after_the_start_are_events(db):
    db.c.insert_one({"_id": "before", "a": 1})
    with db.c.watch() as stream:
        db.other.insert_one({})
        db.c.update_one({}, {"$set": {"a": 1}})
        with fails_with(11000):
            db.c.insert_one({"_id": "before"})
        db.c.insert_one({"_id": "after"})
        assert changed_ids(take(stream)) == ["after"]


def test_match(db):
    with db.c.watch([{"$match": {"operationType": "insert", "fullDocument._id": {"$mod": [3, 0]}}}]) as stream:
        db.c.insert_many(numbered(7))
        db.c.delete_many({})
        db.c.insert_one({"_id": 9})
        assert changed_ids(take(stream, 4)) == [0, 3, 6, 9]


def test_update_lookup_gives_the_current_document(db):
    db.c.insert_one({"_id": 1, "a": 1})
    with db.c.watch(full_document="updateLookup") as stream:
        db.c.update_one({}, {"$inc": {"a": 1}})
        assert take(stream)[0]["fullDocument"] == {"_id": 1, "a": 2}


@pytest.mark.parametrize("option", ["resume_after", "start_after"])
def test_resuming_from_any_event_gives_exactly_the_later_ones(db, option):
    with db.c.watch() as stream:
        db.c.insert_many(numbered(4))
        db.c.insert_one({"_id": 4})
        events = take(stream, 5)
    for position in range(4):
        with db.c.watch(**{option: events[position]["_id"]}) as resumed:
            assert take(resumed, 4 - position) == events[position + 1 :]


def test_resuming_from_an_empty_batch_loses_nothing(db):
    with db.c.watch(max_await_time_ms=1) as stream:
        assert stream.try_next() is None
        token = stream.resume_token
    db.c.insert_one({"_id": 1})
    with db.c.watch(resume_after=token) as resumed:
        assert changed_ids(take(resumed)) == [1]


def test_start_at_operation_time_includes_that_time(db):
    times = [db.command("insert", "c", documents=[document])["operationTime"] for document in numbered(3)]
    with db.c.watch(start_at_operation_time=times[1]) as stream:
        assert changed_ids(take(stream, 2)) == [1, 2]


def test_a_drop_invalidates_the_stream(db):
    with db.c.watch() as stream:
        db.c.drop()
        assert [event["operationType"] for event in take(stream, 2)] == ["drop", "invalidate"]
        assert not stream.alive


def test_a_burst_of_5000_arrives_whole_and_in_order(db):
    with db.c.watch() as stream:
        db.c.insert_many(numbered(5000))
        assert changed_ids(take(stream, 5000)) == list(range(5000))


def test_catching_up_joins_live_events_without_a_gap_or_a_repeat(db):
    with db.c.watch() as stream:
        db.c.insert_many(numbered(500))
        token = take(stream)[0]["_id"]
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [db.c.insert_one({"_id": number}) for number in range(500, 1000)])
        with db.c.watch(resume_after=token, batch_size=20) as resumed:
            assert changed_ids(take(resumed, 999)) == list(range(1, 1000))
        writer.result()


def test_many_waiting_streams_each_wake_for_their_own_event(server, client, db):
    count = 200
    with contextlib.ExitStack() as stack:
        watchers = [stack.enter_context(server.connect()) for _ in range(count)]
        for number, watcher in enumerate(watchers):
            park_watcher(watcher, db, {"fullDocument._id": number})
        wait_for_operations(client, db.name, count)
        db.c.insert_many(numbered(count))
        received = [changed_ids(watcher.receive().document["cursor"]["nextBatch"]) for watcher in watchers]
    assert received == [[number] for number in range(count)]


def test_kill_cursors_ends_a_waiting_get_more(client, connection, db):
    cursor = park_watcher(connection, db, {})
    wait_for_operations(client, db.name)
    db.command("killCursors", "c", cursors=[cursor])
    assert connection.receive().document["code"] == 237


@pytest.mark.mayfly_only
def test_a_closed_socket_ends_its_get_more_but_not_the_stream(server, client, connection, db):
    with server.connect() as vanishing:
        cursor = park_watcher(vanishing, db, {})
        wait_for_operations(client, db.name)
    wait_until(lambda: not operations(client, db.name), "the getMore has ended")
    db.c.insert_one({"_id": 1})
    reply = succeeded(connection.command(db.name, {"getMore": cursor, "collection": "c", "maxTimeMS": AN_HOUR}))
    assert changed_ids(reply["cursor"]["nextBatch"]) == [1]


@pytest.mark.mayfly_only
def test_history_passes_a_slow_stream_but_not_a_quiet_one(running):
    with running("--oplogSize", "1") as server, server.client() as client:
        busy, quiet = client.db.busy, client.db.quiet
        with busy.watch() as slow_stream, quiet.watch() as quiet_stream:
            busy.insert_one({})
            token = take(slow_stream)[0]["_id"]
            for _ in range(50):
                busy.insert_one({"padding": "x" * 100_000})
            quiet.insert_one({"_id": 1})

            assert changed_ids(take(quiet_stream)) == [1]
            with fails_with(286):
                take(slow_stream)
        with fails_with(286):
            take(busy.watch(resume_after=token))


@pytest.mark.mayfly_only
def test_a_token_from_another_process_is_refused(running, db):
    with running() as other, other.client() as client, client[db.name].c.watch() as stream:
        client[db.name].c.insert_one({})
        token = take(stream)[0]["_id"]
    db.c.insert_one({})
    with pytest.raises(OperationFailure) as caught:
        take(db.c.watch(resume_after=token))
    assert caught.value.code in (280, 286)


def test_a_database_stream_sees_its_collections_until_the_database_is_dropped(client, db):
    with db.watch() as stream:
        db.c.insert_one({})
        db.c.rename("d")
        client.drop_database(db)
        events = take(stream, 5)
    assert [event["operationType"] for event in events] == ["insert", "rename", "drop", "dropDatabase", "invalidate"]
    assert events[1]["to"] == {"db": db.name, "coll": "d"}


def test_a_deployment_stream_sees_every_database(client, db):
    with client.watch([{"$match": {"ns.db": db.name}}]) as stream:
        db.c.insert_one({"_id": 1})
        db.other.insert_one({"_id": 2})
        assert changed_ids(take(stream, 2)) == [1, 2]


def test_images_are_shown_only_where_the_collection_keeps_them(db):
    db.create_collection("kept", changeStreamPreAndPostImages={"enabled": True})
    for collection in (db.kept, db.c):
        collection.insert_one({"_id": 1, "n": 0})
    with db.watch(full_document="whenAvailable", full_document_before_change="whenAvailable") as stream:
        for collection in (db.kept, db.c):
            collection.update_one({}, {"$inc": {"n": 1}})
        images = [(event["fullDocumentBeforeChange"], event["fullDocument"]) for event in take(stream, 2)]
    assert images == [({"_id": 1, "n": 0}, {"_id": 1, "n": 1}), (None, None)]
