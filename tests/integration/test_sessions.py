"""Logical sessions and causal consistency."""

import pytest
from bson import Int64, Timestamp

from support.errors import code_of, succeeded
from support.observing import numbered
from support.sessions import RawSession


@pytest.fixture(scope="module")
def server(running):
    with running("--setParameter", "enableTestCommands=1") as server:
        yield server


def test_start_and_refresh(connection):
    started = connection.command("admin", {"startSession": 1})
    assert started["timeoutMinutes"] == 30
    succeeded(connection.command("admin", {"refreshSessions": [started["id"]]}))


@pytest.mark.parametrize(("lsid", "code"), [("text", 14), ({}, 40414), ({"id": "text"}, 14)])
def test_the_session_id_is_checked(connection, db, lsid, code):
    assert code_of(connection.command(db.name, {"find": "c", "lsid": lsid})) == code


def test_a_cursor_belongs_to_its_session(connection, db, session):
    db.c.insert_many(numbered(2))
    get_more = {"getMore": session.run({"find": "c", "batchSize": 0})["cursor"]["id"], "collection": "c"}
    assert code_of(RawSession(connection, db.name).run(get_more)) == 50738
    assert code_of(connection.command(db.name, get_more)) == 50737
    assert session.run(get_more)["cursor"]["nextBatch"] == numbered(2)


def test_ending_a_session_ends_its_cursors(db, session):
    db.c.insert_many(numbered(2))
    cursor = session.run({"find": "c", "batchSize": 0})["cursor"]["id"]
    session.end()
    assert code_of(session.run({"getMore": cursor, "collection": "c"})) == 43


@pytest.mark.parametrize("command", [pytest.param("endSessions", marks=pytest.mark.mayfly_only), "killSessions"])
def test_ending_a_session_aborts_its_transaction(connection, db, session, command):
    db.create_collection("c")
    succeeded(session.begin(1, {"insert": "c", "documents": [{"_id": 1}]}))
    succeeded(connection.command("admin", {command: [session.id]}))
    db.c.insert_one({"_id": 1, "by": "another"})
    assert code_of(session.commit(1)) == 251


def test_the_number_of_sessions_is_bounded(running):
    flags = ["--setParameter", "maxSessions=3", "--setParameter", "enableTestCommands=1"]
    with running(*flags) as server, server.connect() as connection:
        sessions = [RawSession(connection, "db") for _ in range(4)]
        insert = {"insert": "c", "documents": [{}]}
        assert [code_of(session.retryable(1, insert)) for session in sessions] == [0, 0, 0, 261]
        sessions[0].end()
        succeeded(sessions[3].retryable(1, insert))


@pytest.mark.mayfly_only
def test_an_expired_session_takes_its_cursors_and_its_transaction_along(running):
    with running("--setParameter", "localLogicalSessionTimeoutMinutes=0") as server, server.connect() as connection:
        succeeded(connection.command("db", {"insert": "c", "documents": numbered(2)}))
        reader = RawSession(connection, "db")
        cursor = reader.run({"find": "c", "batchSize": 0, "noCursorTimeout": True})["cursor"]["id"]
        start = {"txnNumber": Int64(1), "startTransaction": True, "autocommit": False}
        succeeded(RawSession(connection, "db").run({"insert": "c", "documents": [{"_id": "held"}], **start}))

        succeeded(connection.command("admin", {"refreshLogicalSessionCacheNow": 1}))

        assert code_of(reader.run({"getMore": cursor, "collection": "c"})) == 43
        succeeded(connection.command("db", {"insert": "c", "documents": [{"_id": "held"}], "maxTimeMS": 10_000}))


def test_operation_time_rises_with_each_write_and_reads_follow_it(connection, db):
    first, second = (connection.command(db.name, {"insert": "c", "documents": [{}]}) for _ in range(2))
    assert first["operationTime"] < second["operationTime"] <= second["$clusterTime"]["clusterTime"]
    read = connection.command(db.name, {"count": "c", "readConcern": {"afterClusterTime": second["operationTime"]}})
    assert read["n"] == 2
    assert read["operationTime"] >= second["operationTime"]


def test_errors_carry_the_times_too(connection, db):
    assert {"code", "operationTime", "$clusterTime"} <= set(connection.command(db.name, {"find": "c", "limit": -1}))


def test_the_clock_follows_gossip_within_reason(connection, db):
    gossip = connection.command("admin", {"ping": 1})["$clusterTime"]

    def insert_hearing_of(seconds):
        heard = gossip | {"clusterTime": Timestamp(seconds, 1)}
        return connection.command(db.name, {"insert": "c", "documents": [{}], "$clusterTime": heard})

    now = gossip["clusterTime"].time
    assert insert_hearing_of(now + 100)["operationTime"] > Timestamp(now + 100, 1)
    assert code_of(insert_hearing_of(now + 400 * 86_400)) == 205
