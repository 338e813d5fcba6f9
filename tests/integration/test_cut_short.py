"""What docs/limits.md says is cut short without an error."""

import json
from datetime import datetime

import pytest

from support.dashboard import HTTP, Site
from support.errors import succeeded
from support.observing import numbered
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

KIB = 1024
MIB = 1024 * KIB


@pytest.fixture
def own(running):
    """A server that no other test has used."""
    with running(*HTTP) as server, server.client() as client:
        yield client, Site(server)


def test_get_log_keeps_the_newest_lines(running):
    with running("--slowms", "0", "--log-rate", "0") as server, server.connect() as connection:
        for number in range(1100):
            succeeded(connection.command("db", {"find": "c", "comment": f"find {number}"}))
        lines = succeeded(connection.command("admin", {"getLog": "global"}))["log"]
    comments = [json.loads(line)["attr"]["command"]["comment"] for line in lines]
    assert comments == [f"find {number}" for number in range(1100 - 1024, 1100)]


@pytest.mark.parametrize(("size", "is_whole"), [(2000, True), (2100, False), (100_000, False)])
def test_a_value_in_a_message(connection, db, size, is_whole):
    key = "x" * size
    (error,) = connection.command(db.name, {"insert": "c", "documents": [{"_id": key}] * 2})["writeErrors"]
    assert (key in error["errmsg"]) == is_whole
    assert len(error["errmsg"]) < 3 * KIB
    assert error["keyValue"] == {"_id": key}


def test_later_write_errors_of_a_batch_have_only_their_codes(connection, db):
    duplicates = [{"_id": "x" * KIB}] * 2001
    errors = connection.command(db.name, {"insert": "c", "documents": duplicates, "ordered": False})["writeErrors"]
    assert [(error["index"], error["code"]) for error in errors] == [(index, 11000) for index in range(1, 2001)]
    assert ["duplicate key" in errors[at]["errmsg"] for at in (0, 400, 1100, 1999)] == [True, True, False, False]


@pytest.mark.parametrize(("size", "is_whole"), [(15 * KIB, True), (17 * KIB, False)])
def test_a_command_in_the_profiler(db, size, is_whole):
    db.command("profile", 2)
    db.c.find_one({"text": "x" * size})
    db.command("profile", 0)
    command = db.system.profile.find_one({"op": "query"})["command"]
    assert (command.get("filter") == {"text": "x" * size}, "$truncated" not in command) == (is_whole, is_whole)


def test_so_have_those_of_a_bulk_write(connection, db):
    inserts = [{"insert": 0, "document": {"_id": "x" * KIB}}] * 2001
    command = {"bulkWrite": 1, "ops": inserts, "nsInfo": [{"ns": f"{db.name}.c"}], "ordered": False}
    errors = connection.command("admin", {**command, "errorsOnly": True})["cursor"]["firstBatch"]
    assert [(error["idx"], error["code"]) for error in errors] == [(index, 11000) for index in range(1, 2001)]
    assert ["keyValue" in errors[at] for at in (0, 400, 1100, 1999)] == [True, True, False, False]


@pytest.mark.parametrize(("size", "is_whole"), [(9 * KIB, True), (11 * KIB, False)])
def test_a_field_in_the_log(running, size, is_whole):
    with running("--slowms", "0") as server, server.connect() as connection:
        succeeded(connection.command("db", {"find": "c", "comment": "x" * size}))
        assert ("x" * size in server.log, "x" * 9 * KIB in server.log) == (is_whole, True)


@pytest.mark.parametrize(("size", "is_whole"), [(11 * MIB, True), (13 * MIB, False)])
def test_the_explanation_of_a_failed_validation(connection, db, size, is_whole):
    db.create_collection("c", validator={"a": 1})
    (error,) = connection.command(db.name, {"insert": "c", "documents": [{"a": "x" * size}]})["writeErrors"]
    details = error["errInfo"]["details"]
    assert ("consideredValue" in details, "truncated" not in details) == (is_whole, is_whole)


def test_the_list_of_consumers(running):
    watch = {"aggregate": "c", "pipeline": [{"$changeStream": {}}, {"$match": {"a": "x" * 4000}}], "cursor": {}}
    with running() as server, server.connect() as connection:
        opened = 0
        for count, is_whole in [(2600, True), (3200, False)]:
            for _ in range(count - opened):
                succeeded(connection.command("db", watch))
            opened = count
            reply = succeeded(connection.command("admin", {"listConsumers": 1}))
            assert (len(reply["consumers"]) == count, "truncated" not in reply) == (is_whole, is_whole)
            assert len(reply["consumers"]) >= 2600


@pytest.mark.parametrize(("topics", "is_whole"), [(7, True), (9, False)])
def test_the_statistics_of_messaging(own, topics, is_whole):
    client, _ = own
    client.bus.command("registerMessagingCollection", "msg", senderId="a")
    client.bus.msg.insert_many({"topic": str(number) * MIB} for number in range(topics))
    (collection,) = client.bus.command("getMessagingStats")["collections"]
    assert (len(collection["topics"]), "truncated" not in collection) == (7, is_whole)


def test_expiry_goes_on_beyond_one_pass(db):
    db.c.insert_many({"at": datetime(2020, 1, 1)} for _ in range(25_000))
    db.c.create_index("at", expireAfterSeconds=0)
    wait_until(lambda: db.c.estimated_document_count() == 0, "all have expired")


@pytest.mark.parametrize("stored", [50, 51])
@pytest.mark.parametrize("query", [{}, []], ids=["filter", "pipeline"])
def test_the_documents_of_the_query_box(own, stored, query):
    client, site = own
    client.db.c.insert_many(numbered(stored))
    assert len(site.request("/api/query", {"namespace": "db.c", "query": query}).json["documents"]) == 50


def test_the_list_of_collections(own):
    client, site = own
    for number in range(2000):
        client.db.command("create", f"c{number}")
    for left_out in (0, 1):
        listing = site.request("/api/collections").json
        assert (len(listing["collections"]), listing["leftOut"]) == (2000, left_out)
        client.db.command("create", "another")


@pytest.mark.parametrize("stored", [1000, 1001])
def test_the_list_of_participants(own, stored):
    client, site = own
    client.bus.msg_participants.insert_many({"_id": str(number)} for number in range(stored))
    assert len(site.request("/api/participants", database="bus").json["participants"]) == 1000


@pytest.mark.parametrize(("size", "is_whole"), [(9 * KIB, True), (11 * KIB, False)])
def test_a_string_in_a_response_of_the_api(own, size, is_whole):
    client, site = own
    client.db.c.insert_one({"text": "x" * size})
    (document,) = site.request("/api/query", {"namespace": "db.c"}).json["documents"]
    assert document["text"] == ("x" * size if is_whole else "x" * 10 * KIB + "...")


@pytest.mark.parametrize(("topics", "others"), [(100, None), (103, 3)])
def test_the_label_sets_of_queues(own, topics, others):
    client, site = own
    client.bus.command("registerMessagingCollection", "msg", senderId="a")
    client.bus.msg.insert_many({"topic": str(number)} for number in range(topics))
    depths = {name: value for name, value in site.metrics().items() if name.startswith("queue_depth")}
    assert depths.pop('queue_depth{namespace="(other)",topic="(other)"}', None) == others
    assert list(depths.values()) == [1] * 100
