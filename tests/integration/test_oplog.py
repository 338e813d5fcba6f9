"""Reading and tailing local.oplog.rs."""

import itertools

import pytest

from support.errors import fails_with, succeeded
from support.observing import numbered, wait_for_operations

AN_HOUR = 3_600_000


@pytest.fixture
def oplog(client):
    return client.local["oplog.rs"]


def newest_time(oplog):
    return oplog.find_one(sort=[("$natural", -1)])["ts"]


def test_each_write_has_its_entry(db, oplog):
    db.create_collection("c")
    db.c.insert_one({"_id": 1, "a": 1})
    db.c.update_one({}, {"$set": {"b": 2}})
    db.c.replace_one({}, {"c": 3})
    db.c.delete_one({})
    db.c.rename("d")
    db.d.drop()
    entries = list(oplog.find({"ns": {"$regex": f"^{db.name}\\."}}))

    assert [entry["op"] for entry in entries] == list("ciuudcc")
    assert [(entry["ns"], entry["o"], entry.get("o2")) for entry in entries[1:5]] == [
        (db.c.full_name, {"_id": 1, "a": 1}, {"_id": 1}),
        (db.c.full_name, {"$v": 2, "diff": {"i": {"b": 2}}}, {"_id": 1}),
        (db.c.full_name, {"_id": 1, "c": 3}, {"_id": 1}),
        (db.c.full_name, {"_id": 1}, None),
    ]
    assert [entry["o"] for entry in entries if entry["ns"] == f"{db.name}.$cmd"] == [
        {"create": "c", "idIndex": {"v": 2, "key": {"_id": 1}, "name": "_id_"}},
        {"renameCollection": db.c.full_name, "to": db.d.full_name, "stayTemp": False},
        {"drop": "d"},
    ]
    assert len({entry["ui"] for entry in entries}) == 1


def test_every_change_of_a_batch_has_a_time_to_go_on_from(db, oplog):
    db.c.insert_many(numbered(100))
    db.c.update_many({}, {"$set": {"a": 1}})
    updates = {"ns": db.c.full_name, "op": "u"}
    times = [entry["ts"] for entry in oplog.find(updates)]
    assert len(times) == 100
    assert all(earlier < later for earlier, later in itertools.pairwise(times))
    between = {**updates, "ts": {"$gt": times[10], "$lte": times[70]}}
    assert [entry["ts"] for entry in oplog.find(between)] == times[11:71]
    assert [entry["ts"] for entry in oplog.find(between, sort=[("$natural", -1)])] == times[70:10:-1]
    assert oplog.count_documents(between) == 60


def test_a_transaction_is_one_apply_ops_or_several_if_it_is_large(client, db, oplog):
    db.create_collection("c")
    start = newest_time(oplog)
    for padding in ["", "x" * (9 << 20)]:
        with client.start_session() as session, session.start_transaction():
            for _ in range(2):
                db.c.insert_one({"padding": padding}, session=session)
    entries = list(oplog.find({"ts": {"$gt": start}, "ns": "admin.$cmd", "o.applyOps.ns": db.c.full_name}))
    shapes = [(len(entry["o"]["applyOps"]), entry["o"].get("partialTxn")) for entry in entries]
    assert shapes == [(2, None), (1, True), (1, None)]
    assert entries[2]["prevOpTime"]["ts"] == entries[1]["ts"]


def start_tailing(connection, match):
    command = {"find": "oplog.rs", "filter": match, "tailable": True, "awaitData": True}
    return succeeded(connection.command("local", command))["cursor"]["id"]


def test_a_write_wakes_a_tailing_cursor(client, connection, db, oplog):
    cursor = start_tailing(connection, {"ts": {"$gt": newest_time(oplog)}, "ns": db.c.full_name})
    connection.start("local", {"getMore": cursor, "collection": "oplog.rs", "maxTimeMS": AN_HOUR, "comment": db.name})
    wait_for_operations(client, db.name)
    db.c.insert_one({"_id": 1})
    assert [entry["o"] for entry in connection.receive().document["cursor"]["nextBatch"]] == [{"_id": 1}]


@pytest.mark.mayfly_only
def test_a_tailing_cursor_that_history_has_passed_says_so(running):
    with running("--oplogSize", "1") as server, server.client() as client, server.connect() as connection:
        cursor = start_tailing(connection, {})
        for _ in range(30):
            client.db.c.insert_one({"padding": "x" * 100_000})
        assert connection.command("local", {"getMore": cursor, "collection": "oplog.rs"})["code"] == 136
        assert 0 < client.local["oplog.rs"].count_documents({"op": "i"}) <= 10


def test_it_cannot_be_written(oplog):
    with fails_with(73):
        oplog.insert_one({})
