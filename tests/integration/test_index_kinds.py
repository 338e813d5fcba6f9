"""The special kinds of index are used where they can be, and read little more than what they find."""

import threading

import pytest

from support.errors import code_of, succeeded
from support.observing import ids, numbered
from support.plans import explain

COUNT = 900
CASE_BLIND = {"locale": "en", "strength": 2}


@pytest.fixture(scope="module")
def filled(client):
    """The documents lie on a grid of 30 by 30 degrees."""
    db = client.test_index_kinds
    db.c.insert_many(
        {
            **dict.fromkeys(["_id", "hashed", "plain"], number),
            "more": {f"field{number % 3}": number},
            "name": f"Name{number}",
            "words": f"w{number} common",
            "flat": [number % 30, number // 30],
            "round": {"type": "Point", "coordinates": [number % 30, number // 30]},
            "few": number % 3,
        }
        for number in range(COUNT)
    )
    for name, key in {"hashed": "hashed", "more.$**": 1, "words": "text", "flat": "2d", "round": "2dsphere"}.items():
        db.c.create_index([(name, key)], name=name)
    db.c.create_index("name", name="name", collation=CASE_BLIND)
    db.c.create_index([("plain", 1), ("name", -1)], name="plain")
    db.c.create_index("few", name="few")
    yield db
    client.drop_database(db)


@pytest.mark.parametrize(
    ("index", "query", "expected"),
    [
        ("hashed", {"filter": {"hashed": {"$in": [7, 8.0]}}}, [7, 8]),
        ("more.$**", {"filter": {"more.field1": {"$gt": 10, "$lt": 17}}}, [13, 16]),
        ("words", {"filter": {"$text": {"$search": "w5 w6"}}}, [5, 6]),
        ("flat", {"filter": {"flat": {"$geoWithin": {"$box": [[3.5, 1], [5, 1.5]]}}}}, [34, 35]),
        ("round", {"filter": {"round": {"$geoWithin": {"$centerSphere": [[4.5, 1], 0.01]}}}}, [34, 35]),
        ("flat", {"filter": {"flat": {"$near": [4.4, 1]}}, "limit": 2}, [34, 35]),
        ("round", {"filter": {"round": {"$nearSphere": [4.4, 1]}}, "limit": 2}, [34, 35]),
        ("name", {"filter": {"name": "nAME7"}, "collation": CASE_BLIND}, [7]),
        ("plain", {"filter": {"$expr": {"$gt": [2, "$plain"]}}}, [0, 1]),
        ("plain", {"filter": {"few": 1, "plain": {"$lt": 5}}}, [1, 4]),
    ],
)
def test_the_fitting_index_is_used(filled, index, query, expected):
    command = {"find": "c"} | query
    plan = explain(filled, command)
    assert plan.indexes == {index}
    assert plan.keys_examined < COUNT / 8
    assert sorted(ids(filled.command(command)["cursor"]["firstBatch"])) == expected


def test_an_index_with_another_collation_is_not_used_for_strings(filled):
    assert explain(filled, {"find": "c", "filter": {"name": "Name7"}}).indexes == set()


def test_a_covered_query_reads_no_document(filled):
    query = {"plain": {"$lt": 20}, "name": {"$regex": "7$"}}
    command = {"find": "c", "filter": query, "projection": {"_id": 0, "name": 1, "plain": 1}}
    assert explain(filled, command).documents_examined == 0
    assert filled.command(command)["cursor"]["firstBatch"] == [{"plain": n, "name": f"Name{n}"} for n in [7, 17]]
    assert explain(filled, {"count": "c", "query": {"few": 1}}).documents_examined == 0


@pytest.mark.mayfly_only  # mongod ends the cursor
def test_a_covered_cursor_gives_an_array_that_was_written_meanwhile_whole(db):
    db.c.create_index("a")
    db.c.insert_many([{"a": 1}, {"a": 2}])
    cursor = db.c.find({"a": {"$gt": 0}}, {"_id": 0, "a": 1}, batch_size=1)
    assert next(cursor) == {"a": 1}
    db.c.insert_one({"a": [3, 4]})
    assert list(cursor) == [{"a": 2}, {"a": [3, 4]}]


def test_a_cursor_outlives_a_change_to_the_options_of_its_index(db):
    db.c.insert_many({"a": number} for number in range(5))
    db.c.create_index("a", expireAfterSeconds=60)
    cursor = db.c.find(batch_size=2).sort("a")
    next(cursor)
    db.command("collMod", "c", index={"name": "a_1", "expireAfterSeconds": 90})
    assert [document["a"] for document in cursor] == [1, 2, 3, 4]


@pytest.mark.mayfly_only
def test_many_inequalities_on_one_indexed_field_are_planned(connection, db):
    db.c.insert_many([{"_id": 1, "a": [5, -1]}, {"_id": 2, "a": -1}, {"_id": 3, "a": 7}])
    db.c.create_index([("_id", 1), ("a", 1)])
    for path, expected in {"a": [2], "_id": []}.items():
        query = {"$and": [{path: {"$ne": number}} for number in range(10_000)]}
        assert (
            ids(succeeded(connection.command(db.name, {"find": "c", "filter": query}))["cursor"]["firstBatch"])
            == expected
        )


def test_converting_to_capped_loses_no_write_that_comes_meanwhile(db):
    db.c.insert_many(numbered(3000))

    def write():
        for number in range(200):
            db.c.update_one({"_id": number}, {"$set": {"seen": True}})

    writer = threading.Thread(target=write)
    writer.start()
    db.command("convertToCapped", "c", size=1 << 20)
    writer.join()
    assert (db.list_collection_names(), db.c.options()["capped"]) == (["c"], True)
    assert ids(db.c.find({"seen": True})) == list(range(200))
    assert db.command("validate", "c")["keysPerIndex"] == {"_id_": 3000}


@pytest.mark.mayfly_only
def test_a_document_whose_keys_would_dwarf_it_is_refused(connection, db):
    db.c.create_index([("long", 1), ("many", 1)])
    document = {"long": bytes(4 << 20), "many": list(range(100))}
    assert code_of(connection.command(db.name, {"insert": "c", "documents": [document]})) == 201
    assert db.c.count_documents({}) == 0
