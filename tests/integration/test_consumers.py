"""Seeing and steering consumers."""

import pytest

from support.errors import fails_with, succeeded
from support.observing import numbered, wait_for_operations
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

AN_HOUR = 3_600_000


@pytest.fixture
def consumer(server, client, db):
    """The test's database, through a client whose appName is the database's name."""
    db.create_collection("c")
    with server.client(appName=db.name) as own:
        yield own[db.name]
    client.admin.command("resumeConsumer", appName=db.name)


def listed(client, **selector):
    return client.admin.command("listConsumers", **selector)["consumers"]


def wait_for_lag(client, **selector):
    """A stream learns of a write from another thread, a moment after the write is acknowledged."""
    return wait_until(lambda: [each for each in listed(client, **selector) if each.get("lagEntries")], "it lags")


def test_a_stream_is_listed_with_its_lag(client, db, consumer):
    pipeline = [{"$match": {"operationType": "insert"}}]
    with consumer.c.watch(pipeline, batch_size=1) as stream:
        for document in numbered(5):
            db.c.insert_one(document)
        second = take(stream, 2)[1]
        (behind,) = wait_for_lag(client, appName=db.name)
        last = take(stream, 3)[2]
        db.other.insert_one({})
        (caught_up,) = listed(client, appName=db.name)

    assert (behind["namespace"], behind["filter"], behind["state"]) == (db.c.full_name, pipeline, "active")
    assert behind["address"].startswith("127.0.0.1:")
    assert behind["position"] == {"clusterTime": second["clusterTime"], "resumeToken": second["_id"]}
    assert (behind["lagEntries"], behind["events"], behind["highWaterMark"]) == (3, 2, last["clusterTime"])
    assert 99 < behind["historyLeftPercent"] < 100
    assert (caught_up["lagEntries"], caught_up["lagMillis"], caught_up["historyLeftPercent"]) == (0, 0, 100)


def test_one_that_has_left_stays_listed_with_the_cause(client, db, consumer):
    with consumer.closed.watch() as stream:
        long_ago = {"_data": "0" + stream.resume_token["_data"][1:]}
    with consumer.c.watch() as stream:
        db.c.drop()
        take(stream, 2)
    for _ in range(3):
        with fails_with(286):
            consumer.lost.watch(resume_after=long_ago)
    causes = [(each["namespace"].split(".")[1], each["cause"]) for each in listed(client, appName=db.name)]
    assert causes == [("closed", "closed"), ("c", "invalidated"), ("lost", "historyLost")]


def test_one_that_hangs_up_is_disconnected_and_then_times_out(running):
    with running() as server, server.client() as client:
        with server.connect() as connection:
            opened = connection.command("db", {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
            cursor = succeeded(opened)["cursor"]["id"]
            connection.start("db", {"getMore": cursor, "collection": "c", "maxTimeMS": AN_HOUR, "comment": "waiting"})
            wait_for_operations(client, "waiting")
        wait_until(lambda: listed(client)[0]["state"] == "disconnected", "the hang-up is noticed")
        client.admin.command("setParameter", cursorTimeoutMillis=1)
        wait_until(lambda: listed(client)[0].get("cause") == "timedOut", "the cursor times out")


def test_a_stalled_one_is_seen_to_run_out_of_history(running):
    with running("--oplogSize", "1") as server, server.client() as client, client.db.c.watch():
        left = []
        for _ in range(3):
            client.db.c.insert_one({"padding": "x" * 400_000})
            left.append(wait_for_lag(client)[0])
        assert [round(each["historyLeftPercent"]) for each in left] == [62, 24, 0]
        assert [each["state"] for each in left] == ["active", "active", "historyLost"]


def test_a_paused_stream_keeps_its_position_and_catches_up(client, db, consumer):
    with consumer.c.watch(max_await_time_ms=1) as stream, db.c.watch() as bystander:
        start = stream.resume_token
        client.admin.command("pauseConsumer", appName=db.name)
        db.c.insert_many(numbered(3))
        take(bystander, 3)
        assert (stream.try_next(), stream.resume_token) == (None, start)
        with consumer.c.watch(resume_after=start, max_await_time_ms=1) as reconnected:
            assert (reconnected.try_next(), reconnected.resume_token) == (None, start)
        assert listed(client, appName=db.name)[0]["state"] == "paused"
        assert consumer.c.find_one() == {"_id": 0}
        client.admin.command("resumeConsumer", appName=db.name)
        assert changed_ids(take(stream, 3)) == [0, 1, 2]


def test_a_pause_holds_a_waiting_get_more_and_resuming_wakes_it(client, connection, db):
    opened = connection.command(db.name, {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
    cursor = succeeded(opened)["cursor"]["id"]
    connection.start(db.name, {"getMore": cursor, "collection": "c", "maxTimeMS": AN_HOUR, "comment": db.name})
    wait_for_operations(client, db.name)
    client.admin.command("pauseConsumer", host="::ffff:127.0.0.1", namespace=db.name)
    db.c.insert_many(numbered(1))
    wait_for_lag(client, namespace=db.c.full_name)
    db.c.insert_one({"_id": 1})
    assert client.admin.command("resumeConsumer", host="127.0.0.1")["lifted"] == 1
    assert changed_ids(connection.receive().document["cursor"]["nextBatch"]) == [0, 1]


def test_a_pause_with_a_namespace_also_refuses_polls_there(client, db, consumer):
    client.admin.command("pauseConsumer", appName=db.name, namespace=db.c.full_name, reason="bad deploy")
    for poll in [consumer.c.find_one, lambda: consumer.c.find_one_and_delete({})]:
        with fails_with(96) as caught:
            poll()
        assert "paused" in caught.value.details["errmsg"]
        assert caught.value.details["pause"]["reason"] == "bad deploy"
    with consumer.other.watch() as elsewhere:
        for collection in (consumer.c, consumer.other):
            collection.insert_one({"_id": 1})
        assert changed_ids(take(elsewhere)) == [1]
    assert consumer.other.find_one() == db.c.find_one() == {"_id": 1}


def test_pausing_and_resuming_are_safe_to_repeat(server, db, consumer):
    with server.client(appName="operator") as operator:
        first, second = (operator.admin.command("pauseConsumer", appName=db.name) for _ in range(2))
        assert (first["alreadyPaused"], second["alreadyPaused"]) == (False, True)
        assert operator.admin.command("listConsumers")["pauses"] == [first["pause"]] == [second["pause"]]
        assert (first["pause"]["by"]["appName"], "at" in first["pause"]) == ("operator", True)
        assert [operator.admin.command("resumeConsumer", appName=db.name)["lifted"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("selector", "code"),
    [
        ({}, 2),
        ({"namespace": "db.c"}, 2),
        ({"appName": ""}, 2),
        ({"host": "127.0.0.1:1234"}, 2),
        ({"appName": {"$ne": ""}}, 14),
        ({"appName": "a", "namespace": "no spaces.c"}, 73),
    ],
)
def test_a_pause_must_say_whom_it_is_for(client, selector, code):
    with fails_with(code):
        client.admin.command("pauseConsumer", **selector)
    assert client.admin.command("listConsumers")["pauses"] == []
