"""The limits of size and count in docs/limits.md: just within one works, and just past it is refused."""

import contextlib
import socket
import time

import bson
import pytest
from bson import Int64, Timestamp

from support.errors import code_of, fails_with, succeeded
from support.observing import numbered
from support.wire import body_section, op_msg, sequence_section

MAX_DOCUMENT = 16 * 1024 * 1024
MAX_MESSAGE = 48_000_000
MAX_BATCH = 100_000


@pytest.fixture(scope="module")
def server(running):
    with running() as server:
        server.cap()
        yield server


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


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}}


def computing(expression):
    return aggregate({"$project": {"is": {"$type": expression}}})


def indexes(*keys, **options):
    return {"createIndexes": "c", "indexes": [{"key": key, "name": f"i{n}", **options} for n, key in enumerate(keys)]}


def setting(fields):
    return {"update": "c", "updates": [{"q": {}, "u": {"$set": fields}}]}


def fields(count):
    return {f"f{n}": 1 for n in range(count)}


def alternatives(levels):
    return {"$or": [alternatives(levels - 1), {f"f{levels}": 1}]} if levels % 2 else conjunction(levels)


def conjunction(levels):
    return {"$and": [alternatives(levels - 1), {f"f{levels}": 1}]} if levels else {"a": 1}


def megabytes(count):
    """Stages that give so many rows of a little over a megabyte each."""
    return [{"$set": {"n": {"$range": [0, count]}}}, {"$unwind": "$n"}, {"$set": {"text": "x" * 2**20}}]


def strings(count):
    return {"$map": {"input": {"$range": [0, count]}, "in": {"$concat": ["x" * 2**20, {"$toString": "$$this"}]}}}


def concatenation(size):
    half = "x" * (size // 2 - 2**20)
    return {"$let": {"vars": {"half": half}, "in": {"$concat": ["$$half", "$$half", "x" * (size - 2 * len(half))]}}}


def case(name, command_of, limit, code, *marks):
    return pytest.param(command_of, limit, code, id=name, marks=marks)


OWN = pytest.mark.mayfly_only

BOUNDS = [
    case("indexes", lambda n: indexes(*({f"f{each}": 1} for each in range(n - 1))), 64, 67),
    case("fields of an index", lambda n: indexes(fields(n)), 32, 13103),
    case("bytes of a key pattern", lambda n: indexes({"x" * (n - 11): 1}), 2048, 67),
    case("levels of a partial filter", lambda n: indexes({"a": 1}, partialFilterExpression=alternatives(n - 1)), 4, 67),
    case("weight of a text field", lambda n: indexes({"a": "text"}, weights={"a": n}), 99_999, 67),
    case("keys of a sort", lambda n: {"find": "c", "sort": fields(n)}, 32, 13103),
    case("stages", lambda n: aggregate(*[{"$skip": 0}] * n), 1000, 7749501, OWN),
    case("nulls that pad an array", lambda n: setting({f"list.{n}": 1}), 1_500_000, 34),
    case("elements of $range", lambda n: computing({"$range": ["$_id", n]}), 6_553_599, 146, OWN),
    case("bytes of a string", lambda n: computing(concatenation(n)), MAX_DOCUMENT - 1, 16493, OWN),
    case("megabytes of an array", lambda n: computing(strings(n)), 99, 146),
    case(
        "megabytes of $push",
        lambda n: aggregate(
            *megabytes(n), {"$group": {"_id": 0, "all": {"$push": "$text"}}}, {"$project": {"n": {"$size": "$all"}}}
        ),
        99,
        146,
    ),
    case(
        "megabytes of $facet",
        lambda n: aggregate({"$facet": {"all": megabytes(n)}}, {"$project": {"n": {"$size": "$all"}}}),
        99,
        4031700,
    ),
    case(
        "megabytes of $lookup",
        lambda n: aggregate(
            {"$lookup": {"from": "c", "pipeline": megabytes(n), "as": "all"}}, {"$project": {"n": {"$size": "$all"}}}
        ),
        99,
        4568,
        OWN,
    ),
    case(
        "megabytes between stages",
        lambda n: aggregate(
            {"$set": {"a": strings(n - 60), "b": strings(60)}}, {"$project": {"n": {"$bsonSize": "$$ROOT"}}}
        ),
        124,
        10334,
        OWN,
    ),
    case("maxTimeMS", lambda n: {"find": "c", "maxTimeMS": n}, 2**31 - 1, 2),
    case("megabytes of a result", lambda n: aggregate({"$project": {"all": strings(n)}}), 16, 10334),
    case(
        "megabytes of a sort",
        lambda n: aggregate(
            *megabytes(n),
            {"$sort": {"n": -1}},
            {"$match": {"$expr": {"$lt": [{"$strLenBytes": "$text"}, {"$rand": {}}]}}},
        ),
        511,
        292,
        OWN,
    ),
    case("bytes of a pattern", lambda n: {"find": "c", "filter": {"a": {"$regex": "x" * n}}}, 32_764, 51091),
    case("bytes of a capped collection", lambda n: {"create": "d", "capped": True, "size": n}, 2**50, 2),
    case(
        "documents of a capped collection", lambda n: {"create": "d", "capped": True, "size": 1, "max": n}, 2**31 - 1, 2
    ),
    case("bytes of a sender's id", lambda n: {"registerMessagingCollection": "c", "senderId": "x" * n}, 1024, 2, OWN),
    case("bytes of a user's name", lambda n: {"createUser": "x" * n, "pwd": "x", "roles": []}, 1024, 2, OWN),
    case("bytes of a password", lambda n: {"createUser": "x", "pwd": "x" * n, "roles": []}, 16 * 1024, 2, OWN),
]


@pytest.mark.parametrize(("command_of", "limit", "code"), BOUNDS)
def test_a_bound_of_one_command(connection, db, command_of, limit, code):
    db.c.insert_one({"_id": 0, "list": []})
    assert code_of(connection.command(db.name, command_of(limit + 1))) == code
    succeeded(connection.command(db.name, command_of(limit)))


def test_the_length_of_names(connection, db):
    for length, code in [(255, 0), (256, 73)]:
        assert code_of(connection.command(db.name, {"create": "x" * (length - len(db.name) - 1)})) == code
    assert [code_of(connection.command("x" * length, {"find": "c"})) for length in (63, 64)] == [0, 73]


@pytest.mark.parametrize(
    ("spare", "code"), [(16 * 1024, 0), pytest.param(16 * 1024 + 1, 10334, marks=OWN), (32 * 1024, 10334)]
)
def test_the_size_of_a_command(connection, spare, code):
    def padded(size):
        command = {"ping": 1, "comment": "", "$db": "admin"}
        return op_msg(body_section({**command, "comment": "x" * (size - len(bson.encode(command)))}))

    assert code_of(connection.exchange(padded(MAX_DOCUMENT + spare)).document) == code


def test_the_number_of_document_sequences(connection, db):
    body = body_section({"bulkWrite": 1, "$db": "admin"})
    operations = sequence_section("ops", [bson.encode({"insert": 0, "document": {}})])
    namespaces = sequence_section("nsInfo", [bson.encode({"ns": f"{db.name}.c"})])
    succeeded(connection.exchange(op_msg(body, operations, namespaces)).document)
    with pytest.raises(ConnectionError):
        connection.exchange(op_msg(body, operations, namespaces, sequence_section("more", [])))


@pytest.mark.parametrize(("size", "code"), [(512, 0), pytest.param(1024, 0, marks=OWN), (1025, 185)])
def test_the_size_of_a_clients_metadata(connection, size, code):
    metadata = {"driver": {"name": "a", "version": "1"}, "os": {"type": "a"}, "platform": ""}
    metadata["platform"] = "x" * (size - len(bson.encode(metadata)))
    assert code_of(connection.command("admin", {"hello": 1, "client": metadata})) == code


def test_the_size_of_distinct_values(connection, db):
    db.c.insert_many({"_id": n, "text": f"{n:x<{2**20}}"[::-1] + str(n)} for n in range(16))
    assert len(db.c.distinct("text", {"_id": {"$lt": 15}})) == 15
    assert code_of(connection.command(db.name, {"distinct": "c", "key": "text"})) == 17217


def test_the_size_of_the_pipelines_of_views(connection, db):
    def view(name, source, size):
        return {"create": name, "viewOn": source, "pipeline": [{"$match": {"text": "x" * size}}]}

    succeeded(connection.command(db.name, view("lower", "c", 8_000_000)))
    assert code_of(connection.command(db.name, view("upper", "lower", 8_800_000))) == 195
    succeeded(connection.command(db.name, view("upper", "lower", 7_900_000)))


@OWN
def test_the_number_of_subscribers(connection, db):
    for n in range(1001):
        succeeded(connection.command(db.name, {"registerMessagingCollection": "c", "senderId": str(n)}))
    registration = db.client.config.messagingCollections.find_one({"_id": f"{db.name}.c"})
    assert registration["subscribers"] == [str(n) for n in range(1, 1001)]


def test_the_members_of_a_write_concern(connection, db):
    insert = {"insert": "c", "documents": [{}]}
    assert connection.command(db.name, {**insert, "writeConcern": {"w": 50}})["writeConcernError"]["code"] == 100
    assert code_of(connection.command(db.name, {**insert, "writeConcern": {"w": 51}})) == 9


@OWN
def test_the_keys_of_a_compound_geospatial_index(db):
    db.c.create_index([("place", "2dsphere"), ("a", 1), ("b", 1)])
    db.c.insert_one({"place": [0, 0], "a": list(range(100)), "b": list(range(1000))})
    with fails_with(201):
        db.c.insert_one({"place": [0, 0], "a": list(range(100)), "b": list(range(1001))})


@OWN
def test_the_bytes_of_one_documents_keys(db):
    db.c.create_index([("text", 1), ("list", 1)])
    db.c.insert_one({"text": "x" * 2**20, "list": list(range(255))})
    with fails_with(201):
        db.c.insert_one({"text": "x" * 2**20, "list": list(range(256))})


@OWN
def test_the_size_of_a_graph_search(db):
    db.nodes.insert_many({"_id": n, "next": n - 1, "text": "x" * 2**20} for n in range(100))
    search = {"from": "nodes", "connectFromField": "next", "connectToField": "_id", "as": "all"}

    def found_from(start):
        stages = [{"$documents": [{}]}, {"$graphLookup": {**search, "startWith": start}}]
        return next(db.aggregate([*stages, {"$project": {"n": {"$size": "$all"}}}]))["n"]

    assert found_from(98) == 99
    with fails_with(40099):
        found_from(99)


@OWN
def test_the_number_of_cursors(running):
    with running("--setParameter", "maxCursors=3") as server, server.connect() as connection:
        succeeded(connection.command("db", {"insert": "c", "documents": numbered(2)}))
        replies = [connection.command("db", {"find": "c", "batchSize": 1}) for _ in range(4)]
        assert [code_of(reply) for reply in replies] == [0, 0, 0, 146]
        succeeded(connection.command("db", {"find": "c"}))
        succeeded(connection.command("db", {"killCursors": "c", "cursors": [Int64(replies[0]["cursor"]["id"])]}))
        succeeded(connection.command("db", {"find": "c", "batchSize": 1}))


@OWN
@pytest.mark.parametrize(
    ("database", "command_of", "limit"),
    [
        ("admin", lambda n: {"pauseConsumer": 1, "appName": f"app {n}"}, 1000),
        ("db", lambda n: {"registerMessagingCollection": f"c{n}", "senderId": "me"}, 10_000),
    ],
    ids=["pauses", "registrations"],
)
def test_the_number_of_records_of_the_broker(running, database, command_of, limit):
    with running() as server, server.connect() as connection:
        codes = [code_of(connection.command(database, command_of(n))) for n in range(limit + 1)]
        assert codes == [0] * limit + [2]
        succeeded(connection.command(database, command_of(0)))


@OWN
@pytest.mark.parametrize("field", ["appName", "reason"])
def test_the_texts_of_a_pause(connection, field):
    pause = {"pauseConsumer": 1, "appName": "nobody"}
    assert [code_of(connection.command("admin", {**pause, field: "x" * size})) for size in (1024, 1025)] == [0, 2]


@OWN
def test_how_far_a_client_may_move_the_cluster_time(running):
    def gossip(days):
        return {"ping": 1, "$clusterTime": {"clusterTime": Timestamp(int(time.time()) + days * 24 * 3600, 1)}}

    with running() as server, server.connect() as connection:
        assert [code_of(connection.command("admin", gossip(days))) for days in (366, 364)] == [205, 0]


@OWN
@pytest.mark.parametrize(("members", "voters", "code"), [(50, 7, 74), (51, 7, 93), (50, 8, 93)])
def test_the_members_of_a_set(running, members, voters, code):
    """A valid configuration gets as far as dialling the others, whose ports are taken but not listening."""
    with running("--replSet", "rs") as server, server.connect() as connection, contextlib.ExitStack() as stack:
        ports = [server.port]
        while len(ports) < members:
            absent = stack.enter_context(socket.socket())
            absent.bind(("127.0.0.1", 0))
            ports.append(absent.getsockname()[1])
        config = [
            {"_id": n, "host": f"127.0.0.1:{port}", "votes": int(n < voters), "priority": int(n < voters)}
            for n, port in enumerate(ports)
        ]
        assert code_of(connection.command("admin", {"replSetInitiate": {"_id": "rs", "members": config}})) == code


@OWN
@pytest.mark.parametrize(("priority", "code"), [(1000, 0), (1001, 93)])
def test_the_priority_of_a_member(running, priority, code):
    with running("--replSet", "rs") as server, server.connect() as connection:
        members = [{"_id": 0, "host": f"127.0.0.1:{server.port}", "priority": priority}]
        assert code_of(connection.command("admin", {"replSetInitiate": {"_id": "rs", "members": members}})) == code
