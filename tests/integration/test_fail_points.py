"""configureFailPoint, with which applications test their own error handling."""

import pytest

from support.errors import code_of, succeeded
from support.observing import CommandLog, wait_for_operations
from support.sessions import RawSession
from support.streams import changed_ids, take

INSERT = {"insert": "c", "documents": [{}]}
FAIL_INSERT = {"failCommands": ["insert"], "errorCode": 8}
ONCE = {"times": 1}


@pytest.fixture(scope="module")
def server(running):
    with running("--setParameter", "enableTestCommands=1") as server:
        yield server


@pytest.fixture
def configure(client, db):
    """Switches off again what it switched on, before `db` is dropped."""
    names = set()

    def configure(mode, data=None, name="failCommand"):
        names.add(name)
        return client.admin.command("configureFailPoint", name, mode=mode, data=data or {})

    yield configure
    for name in names:
        client.admin.command("configureFailPoint", name, mode="off")


def test_they_need_enable_test_commands(running):
    with running() as server, server.connect() as connection:
        assert code_of(connection.command("admin", {"configureFailPoint": "failCommand", "mode": "off"})) == 59


@pytest.mark.parametrize(
    ("mode", "codes"),
    [
        ("off", [0, 0, 0]),
        ("alwaysOn", [8, 8, 8]),
        ({"times": 2}, [8, 8, 0]),
        ({"skip": 2}, [0, 0, 8]),
        ({"activationProbability": 0}, [0, 0, 0]),
        ({"activationProbability": 1}, [8, 8, 8]),
    ],
)
def test_modes(configure, connection, db, mode, codes):
    configure(mode, FAIL_INSERT)
    assert db.c.count_documents({}) == 0
    assert [code_of(connection.command(db.name, INSERT)) for _ in codes] == codes
    assert db.c.count_documents({}) == codes.count(0)


def test_app_name_picks_the_client(configure, server, connection, db):
    configure("alwaysOn", FAIL_INSERT | {"appName": "chosen"})
    with server.connect() as chosen:
        driver, system = {"name": "test", "version": "1"}, {"type": "Linux"}
        chosen.command(
            "admin", {"hello": 1, "client": {"application": {"name": "chosen"}, "driver": driver, "os": system}}
        )
        assert [code_of(each.command(db.name, INSERT)) for each in [connection, chosen]] == [0, 8]


def test_namespace_picks_the_collection(configure, connection, db):
    configure("alwaysOn", FAIL_INSERT | {"namespace": db.d.full_name})
    assert [code_of(connection.command(db.name, INSERT | {"insert": name})) for name in "cd"] == [0, 8]


def test_close_connection(configure, connection, db):
    configure(ONCE, {"failCommands": ["insert"], "closeConnection": True})
    with pytest.raises(ConnectionError):
        connection.command(db.name, INSERT)
    assert db.c.find_one() is None


def test_block_connection_holds_the_command_back(configure, client, connection, db):
    configure(ONCE, {"failCommands": ["insert"], "blockConnection": True, "blockTimeMS": 3_600_000})
    connection.start(db.name, INSERT | {"comment": db.name})
    (blocked,) = wait_for_operations(client, db.name)
    assert db.c.find_one() is None
    client.admin.command("killOp", op=blocked["opid"])
    assert code_of(connection.receive().document) == 11601


def test_a_write_concern_error_follows_the_write(configure, connection, db):
    error = {"code": 64, "errmsg": "waiting for replication timed out", "errInfo": {"wtimeout": True}}
    configure(ONCE, {"failCommands": ["insert"], "writeConcernError": error})
    reply = connection.command(db.name, INSERT)
    assert (reply["n"], reply["writeConcernError"]) == (1, error)


@pytest.mark.parametrize(
    ("send", "fields", "labels"),
    [
        (RawSession.retryable, {"errorCode": 91}, ["RetryableWriteError"]),
        (RawSession.retryable, {"errorCode": 384}, ["RetryableWriteError"]),
        (RawSession.retryable, {"errorCode": 8}, []),
        (RawSession.retryable, {"errorCode": 91, "errorLabels": []}, []),
        (RawSession.retryable, {"errorCode": 8, "errorLabels": ["Mine"]}, ["Mine"]),
        (RawSession.begin, {"errorCode": 91}, ["TransientTransactionError"]),
        (RawSession.begin, {"errorCode": 24}, ["TransientTransactionError"]),
    ],
)
def test_error_labels(configure, session, send, fields, labels):
    configure(ONCE, FAIL_INSERT | fields)
    assert send(session, 1, INSERT).get("errorLabels", []) == labels


def test_a_driver_retries_a_write_whose_reply_was_lost(configure, server, db):
    db.c.insert_one({"n": 0})
    log = CommandLog()
    with server.client(event_listeners=[log], heartbeatFrequencyMS=500) as client:
        configure(ONCE, name="onPrimaryTransactionalWrite")
        assert client[db.name].c.update_one({}, {"$inc": {"n": 1}}).modified_count == 1
        assert log.sent == ["update", "update"]
    assert db.c.find_one()["n"] == 1


def test_a_driver_retries_a_commit(configure, server, db):
    log = CommandLog()
    with server.client(event_listeners=[log]) as client, client.start_session() as session:
        configure(ONCE, {"failCommands": ["commitTransaction"], "errorCode": 262})
        session.with_transaction(lambda session: client[db.name].c.insert_one({}, session=session))
        assert log.sent == ["insert", "commitTransaction", "commitTransaction"]
    assert db.c.count_documents({}) == 1


def test_a_driver_resumes_a_change_stream(configure, db):
    db.create_collection("c")
    with db.c.watch() as stream:
        configure(ONCE, {"errorCode": 6, "closeConnection": False}, name="failGetMoreAfterCursorCheckout")
        db.c.insert_one({"_id": 1})
        assert changed_ids(take(stream)) == [1]


def test_max_time_always_time_out(configure, connection, db):
    configure("alwaysOn", name="maxTimeAlwaysTimeOut")
    succeeded(connection.command(db.name, {"find": "c"}))
    assert code_of(connection.command(db.name, {"find": "c", "maxTimeMS": 60_000})) == 50


@pytest.mark.parametrize(("code", "has_version"), [(189, True), (91, False), (64, False)])
def test_a_write_concern_error_that_tells_of_a_new_role_has_the_topology_version(
    configure, connection, db, code, has_version
):
    configure(ONCE, {"failCommands": ["insert"], "writeConcernError": {"code": code, "errmsg": ""}})
    assert ("topologyVersion" in connection.command(db.name, INSERT)) == has_version


@pytest.mark.parametrize(("code", "is_resumable"), [(6, True), (175, True), (63, False), (237, False)])
def test_which_errors_of_a_stream_are_resumable(configure, connection, db, code, is_resumable):
    opened = connection.command(db.name, {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
    configure(ONCE, {"errorCode": code, "closeConnection": False}, name="failGetMoreAfterCursorCheckout")
    reply = connection.command(db.name, {"getMore": opened["cursor"]["id"], "collection": "c"})
    assert (reply["code"], "ResumableChangeStreamError" in reply.get("errorLabels", [])) == (code, is_resumable)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (12, "UnsupportedFormat"),
        (161, "IncompatibleCollationVersion"),
        (232, "MaxSubPipelineDepthExceeded"),
        (272, "MigrationConflict"),
        (278, "UnsatisfiableCommitQuorum"),
        (317, "ConnectionPoolExpired"),
        (384, "ConnectionError"),
        (402, "ResourceExhausted"),
        (412, "UpdatesStillPending"),
        (50768, "NotARetryableWriteCommand"),
        (40324, "Location40324"),
    ],
)
def test_a_code_has_its_name(configure, connection, db, code, name):
    configure(ONCE, {**FAIL_INSERT, "errorCode": code})
    assert connection.command(db.name, INSERT)["codeName"] == name
