"""TTL indexes, capped collections with tailable cursors, and default collations."""

import datetime

import pytest
from pymongo.collation import Collation

from support.errors import code_of, fails_with, succeeded
from support.observing import ids, numbered, wait_for_operations
from support.streams import take
from support.waiting import wait_until

PAST = datetime.datetime(2001, 1, 1)
FUTURE = datetime.datetime(2999, 1, 1)


@pytest.mark.mayfly_only  # mongod looks once a minute
def test_a_ttl_index_deletes_only_dates_that_have_passed(db):
    values = [PAST, [FUTURE, PAST], FUTURE, 5, "2001-01-01", None]
    db.c.insert_many({"_id": i, "at": value} for i, value in enumerate(values))
    db.c.create_index("at", expireAfterSeconds=60)
    db.c.rename("renamed")
    wait_until(lambda: db.renamed.count_documents({}) <= 4, "two documents expire")
    assert ids(db.renamed.find()) == [2, 3, 4, 5]


@pytest.mark.mayfly_only
def test_a_partial_ttl_index_spares_what_it_does_not_cover(db):
    db.c.create_index("at", expireAfterSeconds=0, partialFilterExpression={"done": True}, hidden=True)
    db.c.insert_many([{"_id": "open", "at": PAST}, {"_id": "done", "at": PAST, "done": True}])
    wait_until(lambda: db.c.count_documents({}) <= 1, "one document expires")
    assert ids(db.c.find()) == ["open"]


def test_a_capped_collection_keeps_its_newest_documents_in_its_indexes_too(db):
    db.create_collection("c", capped=True, size=1 << 20, max=3)
    db.c.insert_many(numbered(10))
    assert ids(db.c.find()) == ids(db.c.find().hint("_id_")) == [7, 8, 9]


def start_tailing(connection, db):
    db.create_collection("c", capped=True, size=1 << 20, max=3).insert_one({"_id": "first"})
    cursor = succeeded(connection.command(db.name, {"find": "c", "tailable": True, "awaitData": True}))["cursor"]
    assert ids(cursor["firstBatch"]) == ["first"]
    return {"getMore": cursor["id"], "collection": "c", "maxTimeMS": 3_600_000, "comment": db.name}


def test_an_insert_wakes_a_tailing_cursor(client, connection, db):
    connection.start(db.name, start_tailing(connection, db))
    wait_for_operations(client, db.name)
    db.c.insert_one({"_id": "second"})
    assert ids(connection.receive().document["cursor"]["nextBatch"]) == ["second"]


def test_a_tailing_cursor_that_is_overtaken_says_so(connection, db):
    get_more = start_tailing(connection, db)
    db.c.insert_many(numbered(5))
    assert code_of(connection.command(db.name, get_more)) == 136


def test_a_default_collation_serves_queries_ids_and_indexes(db):
    db.create_collection("c", collation=Collation("en", strength=2))
    db.c.create_index("name")
    db.c.insert_many([{"_id": "a", "name": "Bo"}, {"_id": "b", "name": "al"}])
    with fails_with(11000):
        db.c.insert_one({"_id": "A"})
    assert ids(db.c.find({"name": "BO"})) == ["a"]
    assert ids(db.c.find().sort("name")) == ["b", "a"]
    assert ids(db.c.find({"name": "BO"}, collation=Collation("simple"))) == []
    assert ids(db.c.find(collation=Collation("simple")).sort("name")) == ["a", "b"]


@pytest.mark.mayfly_only
def test_a_capped_copy_commits_large_documents_one_by_one(db):
    db.c.insert_many({"text": "x" * 2**19} for _ in range(3))
    with db.copy.watch() as stream:
        db.command("cloneCollectionAsCapped", "c", toCollection="copy", size=2**22)
        assert len({event["clusterTime"] for event in take(stream, 3)}) == 3
