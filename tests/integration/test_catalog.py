"""Creating, listing, renaming and dropping databases, collections and indexes."""

import pytest

from support.errors import fails_with
from support.observing import ids, numbered


def index_names(collection):
    return [index["name"] for index in collection.list_indexes()]


def uuid_of(db, name):
    return next(db.list_collections(filter={"name": name}))["info"]["uuid"]


def test_a_database_exists_from_its_first_write_until_it_is_dropped(client, db):
    assert db.c.find_one() is None
    assert db.name not in client.list_database_names()
    db.c.insert_one({})
    assert [entry["name"] for entry in client.list_databases(filter={"name": db.name})] == [db.name]
    client.drop_database(db)
    assert db.name not in client.list_database_names()
    assert db.list_collection_names() == []


def test_database_names_may_not_differ_only_in_case(client, db):
    db.c.insert_one({})
    with fails_with(13297):
        client[db.name.upper()].c.insert_one({})


def test_list_collections(db):
    for name in ["a", "a", "b"]:
        db.command("create", name)
    assert sorted(db.list_collection_names()) == ["a", "b"]
    (entry,) = db.list_collections(filter={"name": "b"})
    assert (entry["type"], entry["options"], entry["info"]["readOnly"]) == ("collection", {}, False)
    assert entry["idIndex"] == {"v": 2, "key": {"_id": 1}, "name": "_id_"}


@pytest.mark.parametrize("name", ["", "a$b", ".a", "system.unknown", "x" * 255])
def test_invalid_collection_names(db, name):
    with fails_with(73):
        db.command("create", name)


def test_a_dropped_collection_comes_back_new(db):
    db.c.create_index("a", unique=True)
    db.c.insert_one({"a": 1})
    old = uuid_of(db, "c")
    db.c.drop()
    db.command("drop", "c")
    db.c.insert_many([{"a": 1}, {"a": 1}])
    assert (db.c.count_documents({}), index_names(db.c)) == (2, ["_id_"])
    assert uuid_of(db, "c") != old


def test_rename_keeps_documents_indexes_and_identity(db):
    db.a.insert_many(numbered(2))
    db.a.create_index("x")
    identity = uuid_of(db, "a")
    db.a.rename("b")
    assert db.list_collection_names() == ["b"]
    assert (ids(db.b.find()), index_names(db.b), uuid_of(db, "b")) == ([0, 1], ["_id_", "x_1"], identity)


def test_rename_replaces_a_collection_only_when_asked(db):
    db.a.insert_one({"_id": "a"})
    db.b.insert_one({"_id": "b"})
    with fails_with(48):
        db.a.rename("b")
    with fails_with(26):
        db.absent.rename("c")
    db.a.rename("b", dropTarget=True)
    assert ids(db.b.find()) == ["a"]


def test_rename_across_databases(client, db):
    source = client[f"{db.name}_source"]
    source.c.insert_many(numbered(2))
    client.admin.command("renameCollection", source.c.full_name, to=db.c.full_name)
    assert (source.list_collection_names(), ids(db.c.find())) == ([], [0, 1])


def test_indexes_are_listed_with_their_options(db):
    index = {"key": {"a": 1, "b": -1}, "name": "ab", "unique": True, "partialFilterExpression": {"a": {"$gt": 0}}}
    first = db.command("createIndexes", "c", indexes=[index])
    assert (first["numIndexesBefore"], first["numIndexesAfter"], first["createdCollectionAutomatically"]) == (
        1,
        2,
        True,
    )
    assert db.command("createIndexes", "c", indexes=[index])["numIndexesAfter"] == 2
    assert list(db.c.list_indexes())[1].to_dict() == {"v": 2, **index}


@pytest.mark.parametrize(
    ("index", "code"),
    [
        ({"key": {"a": 1}, "name": "other"}, 85),
        ({"key": {"b": 1}, "name": "a_1"}, 86),
        ({"key": {"b": 0}, "name": "b"}, 67),
        ({"key": {}, "name": "b"}, 67),
        ({"key": {"b": 1}, "name": "b", "nonsense": 1}, 197),
        ({"key": {"b": 1}, "name": "b", "sparse": True, "partialFilterExpression": {"b": 1}}, 67),
        ({"key": {"same": 1}, "name": "same", "unique": True}, 11000),
        ({"key": {"x": 1, "y": 1}, "name": "parallel"}, 171),
    ],
)
def test_a_refused_index_leaves_nothing_of_its_command(db, index, code):
    db.c.insert_many([{"same": 1, "x": [1], "y": [2]}, {"same": 1.0}])
    db.c.create_index("a")
    with fails_with(code):
        db.command("createIndexes", "c", indexes=[{"key": {"fine": 1}, "name": "fine"}, index])
    assert index_names(db.c) == ["_id_", "a_1"]


def test_dropping_indexes_by_name_by_key_and_all(db):
    for field in "abcd":
        db.c.create_index(field)
    db.c.drop_index("a_1")
    db.command("dropIndexes", "c", index={"b": 1})
    assert index_names(db.c) == ["_id_", "c_1", "d_1"]
    with fails_with(27):
        db.c.drop_index("a_1")
    with fails_with(72):
        db.c.drop_index("_id_")
    db.c.drop_indexes()
    assert index_names(db.c) == ["_id_"]


def test_listing_the_indexes_of_no_collection(db):
    with fails_with(26):
        db.command("listIndexes", "absent")


@pytest.mark.parametrize("option", [{"sparse": True}, {"partialFilterExpression": {"a": {"$gt": 0}}}])
def test_only_covered_documents_collide_in_a_unique_index(db, option):
    db.c.create_index("a", unique=True, **option)
    db.c.insert_many([{}, {}, {"a": [1, 1, 2]}])
    with fails_with(11000):
        db.c.insert_one({"a": 2})
    db.c.update_one({"a": 2}, {"$pull": {"a": 2}})
    db.c.insert_one({"a": 2})
    assert db.c.count_documents({}) == 4
