"""mongod's limits on documents, messages, batches and nesting are advertised and enforced."""

import bson
import pytest

from support.errors import code_of, fails_with
from support.wire import body_section, op_msg, sequence_section

MAX_DOCUMENT = 16 * 1024 * 1024
MAX_MESSAGE = 48_000_000
MAX_BATCH = 100_000


def of_size(size, key=0):
    return {"_id": key, "text": "x" * (size - len(bson.encode({"_id": key, "text": ""})))}


def nested(levels):
    document = {"a": 1}
    for _ in range(levels - 1):
        document = {"a": document}
    return document


def insert_message(db, documents):
    return op_msg(
        body_section({"insert": "c", "$db": db.name}), sequence_section("documents", map(bson.encode, documents))
    )


def test_hello_advertises_them(client):
    hello = client.admin.command("hello")
    assert hello["maxBsonObjectSize"] == MAX_DOCUMENT
    assert hello["maxMessageSizeBytes"] == MAX_MESSAGE
    assert hello["maxWriteBatchSize"] == MAX_BATCH


def test_the_largest_document_is_stored_and_cannot_grow(db):
    db.c.insert_one(of_size(MAX_DOCUMENT))
    with fails_with(17419):
        db.c.update_one({}, {"$set": {"more": 1}})
    assert db.c.find_one() == of_size(MAX_DOCUMENT)


def test_a_larger_document_is_refused(connection, db):
    assert code_of(connection.exchange(insert_message(db, [of_size(MAX_DOCUMENT + 1)])).document) == 10334
    assert db.c.find_one() is None


def test_the_largest_message_is_taken_and_comes_back_in_batches_that_fit(connection, db):
    documents = [of_size(12_000_000, key) for key in range(3)]
    documents.append(of_size(MAX_MESSAGE - len(insert_message(db, documents)), 3))
    assert connection.exchange(insert_message(db, documents)).document["n"] == 4
    assert [len(bson.decode_all(batch)) for batch in db.c.find_raw_batches()] == [1, 1, 1, 1]


@pytest.mark.parametrize(("count", "code", "stored"), [(MAX_BATCH, 0, MAX_BATCH), (MAX_BATCH + 1, 16, 0)])
def test_batch_size(connection, db, count, code, stored):
    assert code_of(connection.exchange(insert_message(db, [{}] * count)).document) == code
    assert db.c.estimated_document_count() == stored


@pytest.mark.parametrize(("levels", "code"), [(180, 0), (181, 15)])
def test_nesting_of_stored_documents(connection, db, levels, code):
    assert code_of(connection.exchange(insert_message(db, [nested(levels)])).document) == code
    assert db.c.count_documents({}) == (0 if code else 1)


def test_an_update_cannot_nest_deeper_than_an_insert(db):
    db.c.insert_one({"_id": 1})
    with fails_with(15):
        db.c.update_one({}, {"$set": {".".join("a" * 100): nested(100)}})
    assert db.c.find_one() == {"_id": 1}


def test_nesting_of_commands(connection, db):
    assert code_of(connection.command(db.name, {"find": "c", "filter": nested(200)})) == 0
    assert code_of(connection.command(db.name, {"find": "c", "filter": nested(201)})) == 15
