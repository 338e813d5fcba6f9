"""Real drivers, with their defaults and with each optional part of the protocol."""

import datetime
import sys
from pathlib import Path

import bson
import pytest
from bson.raw_bson import RawBSONDocument
from pymongo import CursorType, ReturnDocument, WriteConcern, monitoring

from support.errors import fails_with
from support.observing import CommandLog, ids, numbered
from support.programs import run_program
from support.waiting import wait_until

ROOT = Path(__file__).parents[2]


class Heartbeats(monitoring.ServerHeartbeatListener):
    def __init__(self):
        self.streamed = 0
        self.failures = []

    def started(self, event):
        pass

    def succeeded(self, event):
        self.streamed += event.awaited

    def failed(self, event):
        self.failures.append(event.reply)


def test_create_read_update_delete(db):
    db.c.insert_many([{"_id": number, "even": number % 2 == 0} for number in range(6)])
    assert db.c.update_many({"even": True}, {"$set": {"seen": 1}}).modified_count == 3
    assert db.c.replace_one({"_id": 9}, {"even": False}, upsert=True).upserted_id == 9
    changed = db.c.find_one_and_update({}, {"$inc": {"seen": 1}}, sort={"_id": 1}, return_document=ReturnDocument.AFTER)
    assert changed == {"_id": 0, "even": True, "seen": 2}
    assert db.c.delete_many({"even": False}).deleted_count == 4
    assert db.c.distinct("seen") == [1, 2]
    assert db.c.count_documents({"seen": 1}) == 2


def test_every_type_comes_back_byte_for_byte(db):
    values = [1.5, "é\0", {"a": {}}, [[]], bson.Binary(b"\0", 128), bson.ObjectId(), True, datetime.datetime(1, 1, 1)]
    values += [None, bson.Regex("a", "i"), bson.Code("f"), bson.Code("x", {"x": 1}), 1, bson.Timestamp(1, 2)]
    values += [bson.Int64(1), bson.Decimal128("1.00"), bson.MinKey(), bson.MaxKey()]
    deprecated = b"\6u\0" + b"\x0es\0\2\0\0\0s\0" + b"\x0cp\0\2\0\0\0c\0" + bytes(12)
    content = bson.encode({"_id": 1, "values": values})[4:-1] + deprecated + b"\0"
    raw = (len(content) + 4).to_bytes(4, "little") + content
    collection = db.get_collection("c", bson.CodecOptions(RawBSONDocument))
    collection.insert_one(RawBSONDocument(raw, bson.CodecOptions(RawBSONDocument, datetime_conversion=3)))
    assert bytes(collection.find_one().raw) == raw


def test_a_duplicate_key_error_names_the_key(db):
    db.c.create_index({"a": 1, "b": -1}, unique=True)
    db.c.insert_one({"a": 1, "b": "x"})
    with fails_with(11000) as caught:
        db.c.insert_one({"a": 1.0, "b": "x"})
    assert caught.value.details["keyPattern"] == {"a": 1, "b": -1}
    assert caught.value.details["keyValue"] == {"a": 1, "b": "x"}
    assert f"E11000 duplicate key error collection: {db.name}.c index: a_1_b_-1 dup key" in str(caught.value)


def test_unacknowledged_writes_arrive(db):
    db.get_collection("c", write_concern=WriteConcern(w=0)).insert_many(numbered(3))
    assert wait_until(lambda: db.c.find_one({"_id": 2}), "the write arrives") == {"_id": 2}


@pytest.mark.parametrize("compressor", ["snappy", "zlib", "zstd"])
def test_compression(server, db, compressor):
    document = {"_id": 1, "text": "mayfly " * 100_000}
    with server.client(compressors=compressor) as client:
        client[db.name].c.insert_one(document)
        assert client[db.name].c.find_one() == document
        # The driver falls back to plain messages in silence, and only its private state tells.
        with client._conn_for_writes(None, "test") as connection:
            assert type(connection.compression_context).__name__.lower() == f"{compressor}context"


def test_exhaust_cursor(server, db):
    db.c.insert_many(numbered(1000))
    log = CommandLog()
    with server.client(event_listeners=[log], maxPoolSize=1) as client:
        assert ids(client[db.name].c.find(cursor_type=CursorType.EXHAUST, batch_size=100)) == list(range(1000))
        assert len(log.replies) >= 10
        assert client[db.name].c.find_one() == {"_id": 0}


def test_streaming_hello(server):
    heartbeats = Heartbeats()
    with server.client(event_listeners=[heartbeats], heartbeatFrequencyMS=500):
        wait_until(lambda: heartbeats.streamed >= 2, "hello has streamed")
        assert heartbeats.failures == []


def test_node_driver(server, db):
    report = run_program(
        "node", "--test", "--test-reporter=tap", ROOT / "tests/node/driver.test.js", URI=server.uri, DATABASE=db.name
    )
    assert "# fail 0" in report


def test_the_job_queue_example_handles_each_job_once(server, db):
    output = run_program(sys.executable, ROOT / "examples/job_queue.py", "--uri", server.uri, "--database", db.name)
    assert output.startswith("10000 jobs, each handled once")
    assert db.jobs.count_documents({"state": "done"}) == 10_000
