"""However a query nests or repeats large values, it ends in an error and not in the server's death."""

import pytest
from bson import Regex

from support.errors import fails_with

TOO_MUCH_MEMORY = 146
MEGABYTE = 1_000_000
# 40 MB from the 10 MB in the document.
LARGE = ["$text"] * 4


@pytest.fixture(scope="module")
def server(running):
    with running() as server:
        server.cap()
        yield server


@pytest.fixture(scope="module")
def db(client):
    db = client.test_query_memory
    db.c.insert_one({"_id": 1, "n": MEGABYTE, "text": "x" * 10 * MEGABYTE, "pair": [1, 2]})
    yield db
    client.drop_database(db)


def size_of(db, expression, **options):
    return next(db.c.aggregate([{"$project": {"n": {"$bsonSize": {"e": expression}}}}], **options))["n"]


def nest(wrap, levels):
    expression = 1
    for _ in range(levels):
        expression = wrap(expression)
    return expression


@pytest.mark.parametrize(
    "expression",
    [
        {"$map": {"input": {"$range": [0, 1000]}, "in": {"$range": [0, "$n"]}}},
        {"$reduce": {"input": {"$range": [0, 40]}, "initialValue": LARGE, "in": {"$concatArrays": ["$$value"] * 2}}},
    ],
)
def test_an_array_cannot_grow_without_end(db, expression):
    with fails_with(TOO_MUCH_MEMORY):
        size_of(db, expression)


def test_a_range_of_two_billion_is_refused(db):
    assert size_of(db, {"$size": {"$range": [0, "$n"]}}) > 0
    for end in (2_000_000_000, {"$multiply": ["$n", 2000]}):
        with fails_with(TOO_MUCH_MEMORY):
            size_of(db, {"$size": {"$range": [0, end]}})


@pytest.mark.parametrize(
    ("pattern", "within", "beyond"),
    [("^(a+)+$", 10, 100), ("^(?:(a)|b)*$", 1000, 5 * MEGABYTE)],
    ids=["steps", "memory"],
)
def test_a_runaway_regular_expression_is_stopped(db, pattern, within, beyond):
    def matches(length):
        return size_of(db, {"$regexMatch": {"input": "a" * length + "!", "regex": pattern}})

    assert matches(within) > 0
    with fails_with(51156):
        matches(beyond)


# Each holds something large while it evaluates `inner`, and then gives something small.
HOLDERS = {
    "array": lambda inner: {"$size": [[*LARGE, inner]]},
    "object": lambda inner: {"$bsonSize": {**dict.fromkeys("abcd", "$text"), "e": inner}},
    "$concatArrays": lambda inner: {"$size": {"$concatArrays": [*["$$large"] * 2, [inner]]}},
    "$concat": lambda inner: {"$strLenBytes": {"$concat": ["$text", {"$toString": inner}]}},
    "$max": lambda inner: {"$type": {"$max": ["$$large", inner]}},
    "$map": lambda inner: {"$size": {"$map": {"input": [0, 1], "in": {"$cond": ["$$this", inner, "$$large"]}}}},
    "$filter": lambda inner: {"$size": {"$filter": {"input": LARGE, "cond": inner, "limit": 1}}},
    "$reduce": lambda inner: {
        "$reduce": {"input": [0, 1], "initialValue": 0, "in": {"$cond": ["$$this", inner, "$$large"]}}
    },
}


@pytest.mark.mayfly_only
@pytest.mark.parametrize("name", HOLDERS)
def test_nested_operators_share_one_bound(db, name):
    def nested(levels):
        return {"$let": {"vars": {"large": LARGE}, "in": nest(HOLDERS[name], levels)}}

    assert size_of(db, nested(2)) > 0
    with fails_with(TOO_MUCH_MEMORY):
        size_of(db, nested(25))


@pytest.mark.mayfly_only
def test_a_loop_does_not_keep_what_its_steps_needed(db):
    assert size_of(db, {"$map": {"input": {"$range": [0, 10]}, "in": {"$size": [LARGE]}}}) < 100


def test_nested_loops_heed_the_time_limit(db):
    def loop(inner):
        return {"$reduce": {"input": {"$range": [0, "$n"]}, "initialValue": 0, "in": inner}}

    with fails_with(50):
        size_of(db, nest(loop, 3), maxTimeMS=100)


@pytest.mark.mayfly_only
@pytest.mark.parametrize(
    "stages",
    [
        [{"$set": {"large": LARGE, "pair": [1, 2]}}, {"$unwind": "$pair"}] * 100,
        [{"$facet": {f"f{n}": [{"$group": {"_id": LARGE}}] for n in range(100)}}],
    ],
    ids=["rows", "groups"],
)
def test_the_stages_of_a_pipeline_share_one_bound(db, stages):
    with fails_with(TOO_MUCH_MEMORY):
        db.c.aggregate([*stages, {"$project": {"n": {"$bsonSize": "$$ROOT"}}}])


@pytest.mark.mayfly_only
def test_one_row_cannot_fill_many_accumulators(db):
    with fails_with(292):
        db.c.aggregate([{"$group": {"_id": 0, **{f"a{n}": {"$first": "$text"} for n in range(10_000)}}}])


@pytest.mark.mayfly_only
def test_stages_give_back_what_they_have_passed_on(db):
    stages = [{"$set": {"large": LARGE}}, {"$sort": {"n": 1}}] * 15

    assert next(db.c.aggregate([*stages, {"$project": {"n": {"$size": "$large"}}}]))["n"] == len(LARGE)


# A few bytes each, which compile to tens of kilobytes.
COSTLY_PATTERNS = [f"(?:a|b){{2000}}{n}" for n in range(20_000)]


@pytest.mark.mayfly_only
@pytest.mark.parametrize(
    "condition",
    [
        {"text": {"$in": [Regex(pattern) for pattern in COSTLY_PATTERNS]}},
        {"$expr": {"$or": [{"$regexMatch": {"input": "$text", "regex": pattern}} for pattern in COSTLY_PATTERNS]}},
        {"$jsonSchema": {"properties": {"text": {"anyOf": [{"pattern": pattern} for pattern in COSTLY_PATTERNS]}}}},
    ],
    ids=["$in", "$expr", "$jsonSchema"],
)
def test_the_patterns_of_a_query_share_one_bound(db, condition):
    with fails_with(TOO_MUCH_MEMORY):
        db.none.find_one(condition)


MANY_NAMES = [f"absent{n}" for n in range(200_000)]


@pytest.mark.mayfly_only
@pytest.mark.parametrize(
    "stage",
    [
        {"$match": dict.fromkeys(MANY_NAMES)},
        {"$set": {name: f"${name}" for name in MANY_NAMES}},
        {"$replaceWith": {name: f"${name}" for name in MANY_NAMES}},
        {"$fill": {"partitionByFields": MANY_NAMES, "output": {"a": {"value": 0}}}},
        {"$densify": {"field": "a", "partitionByFields": MANY_NAMES, "range": {"step": 1, "bounds": "partition"}}},
    ],
    ids=lambda stage: next(iter(stage)),
)
def test_work_on_one_row_or_one_stage_heeds_the_time_limit(db, stage):
    db.wide.replace_one({}, {f"present{n}": n for n in range(200_000)}, upsert=True)

    with fails_with(50):
        db.wide.aggregate([stage], maxTimeMS=1000)
