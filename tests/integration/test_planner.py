"""Each kind of index serves each kind of query, as `explain` and the keys examined show."""

from dataclasses import dataclass, field

import pytest

from support.errors import fails_with
from support.observing import ids
from support.plans import explain

COUNT = 200


@dataclass
class Kind:
    path: str
    options: dict = field(default_factory=dict)
    # What a query must also say to use the index.
    condition: dict = field(default_factory=dict)
    leading_key: dict = field(default_factory=dict)


KINDS = {
    "single": Kind("single"),
    "compound": Kind("second", leading_key={"first": 1}, condition={"first": 0}),
    "unique": Kind("unique", {"unique": True}),
    "sparse": Kind("sparse", {"sparse": True}, condition={"sparse": {"$exists": True}}),
    "partial": Kind("partial", {"partialFilterExpression": {"live": True}}, condition={"live": True}),
    "multikey": Kind("tags"),
    "mid-path multikey": Kind("items.size.width"),
}


def document(number):
    """Each indexed path holds the number; arrays also hold a string, which no numeric range covers."""
    fields = dict.fromkeys(["_id", "single", "second", "unique", "sparse", "partial", "unindexed"], number)
    items = [{"size": {"width": number}}, {"size": {"width": "wide"}}]
    return fields | {"first": 0, "live": True, "tags": [number, "tag"], "items": items}


@pytest.fixture(scope="module")
def db(client):
    db = client.test_planner
    # Shuffled, so that insertion order cannot pass for index order.
    db.c.insert_many(document(number * 77 % COUNT) for number in range(COUNT))
    for name, kind in KINDS.items():
        db.c.create_index(kind.leading_key | {kind.path: 1}, name=name, **kind.options)
    yield db
    client.drop_database(db)


def assert_served(db, index, query, expected, spare_keys=4):
    plan = explain(db, {"find": "c", "filter": query})
    assert plan.indexes == {index}
    assert "COLLSCAN" not in plan.stages
    assert plan.returned == len(expected)
    assert len(expected) <= plan.keys_examined <= len(expected) + spare_keys
    assert plan.documents_examined <= plan.keys_examined
    assert sorted(ids(db.c.find(query))) == expected


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("test", "expected"),
    [(7, [7]), ({"$gt": 195}, [196, 197, 198, 199]), ({"$lte": 2.0}, [0, 1, 2]), ({"$in": [90, 3, 150]}, [3, 90, 150])],
    ids=["equality", "above", "below", "in"],
)
def test_equality_range_and_in(db, name, test, expected):
    kind = KINDS[name]
    assert_served(db, name, kind.condition | {kind.path: test}, expected)


@pytest.mark.parametrize("name", KINDS)
def test_or(db, name):
    kind = KINDS[name]
    branches = [kind.condition | {kind.path: test} for test in [5, {"$gt": 197}]]
    assert_served(db, name, {"$or": branches}, [5, 198, 199])


@pytest.mark.parametrize("name", KINDS)
def test_sort(db, name):
    kind = KINDS[name]
    command = {"find": "c", "filter": kind.condition, "sort": {kind.path: 1}, "limit": 3}
    plan = explain(db, command)
    assert plan.indexes == {name}
    assert {"IXSCAN", "FETCH"} <= set(plan.stages)
    assert "SORT" not in plan.stages
    assert plan.keys_examined <= 4
    assert ids(db.command(command)["cursor"]["firstBatch"]) == [0, 1, 2]


def test_a_descending_sort_walks_the_index_backwards(db):
    command = {"find": "c", "filter": {"single": {"$lt": 50}}, "sort": {"single": -1}, "limit": 2}
    plan = explain(db, command)
    assert ("SORT" in plan.stages, plan.keys_examined) == (False, 2)
    assert ids(db.command(command)["cursor"]["firstBatch"]) == [49, 48]


def test_both_ends_of_a_range_bound_the_scan(db):
    assert_served(db, "single", {"single": {"$gte": 100, "$lt": 103}}, [100, 101, 102])


@pytest.mark.parametrize(
    ("index", "query"),
    [
        ("multikey", {"tags": {"$elemMatch": {"$gte": 100, "$lt": 103}}}),
        ("mid-path multikey", {"items": {"$elemMatch": {"size.width": {"$gte": 100, "$lt": 103}}}}),
    ],
)
def test_elem_match_bounds_both_ends_in_an_array(db, index, query):
    assert_served(db, index, query, [100, 101, 102])


def test_different_elements_may_meet_different_conditions(db):
    query = {"$and": [{"tags": {"$lt": 2}}, {"tags": {"$gte": "t"}}]}
    assert sorted(ids(db.c.find(query, hint="multikey"))) == [0, 1]


def test_or_uses_an_index_for_each_branch_and_repeats_nothing(db):
    query = {"$or": [{"single": {"$lt": 2}}, {"tags": 1}]}
    plan = explain(db, {"find": "c", "filter": query})
    assert (plan.indexes, plan.returned) == ({"single", "multikey"}, 2)


def test_the_more_selective_index_wins(db):
    assert_served(db, "multikey", {"single": {"$gte": 0}, "tags": 9}, [9])


def test_id_lookups_examine_one_key(db):
    plan = explain(db, {"find": "c", "filter": {"_id": 7.0}})
    assert (plan.returned, plan.keys_examined, plan.documents_examined) == (1, 1, 1)


@pytest.mark.parametrize(
    "query",
    [{"unindexed": 1}, {"partial": 1}, {"sparse": None}, {"$or": [{"single": 1}, {"unindexed": 2}]}],
    ids=["no index", "outside the partial filter", "null in a sparse index", "one branch without an index"],
)
def test_a_scan_where_no_index_has_the_whole_answer(db, query):
    plan = explain(db, {"find": "c", "filter": query})
    assert "COLLSCAN" in plan.stages
    assert (plan.keys_examined, plan.documents_examined) == (0, COUNT)


@pytest.mark.parametrize(
    ("hint", "indexes"), [("unique", {"unique"}), ({"unique": 1}, {"unique"}), ({"$natural": 1}, set())]
)
def test_a_hint_overrules_the_planner(db, hint, indexes):
    plan = explain(db, {"find": "c", "filter": {"single": 1}, "hint": hint})
    assert (plan.indexes, plan.returned, plan.documents_examined) == (indexes, 1, COUNT)


def test_a_hint_must_name_an_index(db):
    with fails_with(2):
        db.c.find_one({}, hint="absent")


@pytest.mark.parametrize(
    "command",
    [
        {"count": "c", "query": {"tags": 1}},
        {"distinct": "c", "key": "single", "query": {"tags": 1}},
        {"aggregate": "c", "pipeline": [{"$match": {"tags": 1}}], "cursor": {}},
        {"update": "c", "updates": [{"q": {"tags": 1}, "u": {"$set": {"live": False}}}]},
        {"delete": "c", "deletes": [{"q": {"tags": 1}, "limit": 0}]},
        {"findAndModify": "c", "query": {"tags": 1}, "remove": True},
    ],
    ids=lambda command: next(iter(command)),
)
def test_other_commands_use_the_planner_and_explain_changes_nothing(db, command):
    plan = explain(db, command)
    assert plan.indexes == {"multikey"}
    assert plan.keys_examined <= 2
    assert db.c.find_one(1) == document(1)
