"""The index of subscriptions: it changes which streams an event wakes, and never what a stream gets."""

import contextlib
import random

import pytest
from bson import Decimal128, Int64, Regex

from support.streams import changed_ids, take

pytestmark = pytest.mark.mayfly_only

SCALARS = [None, 0, 1, 1.0, Int64(1), Decimal128("1.0"), -0.0, float("nan"), "a", "A", True]
PATHS = [
    *(f"fullDocument.{path}" for path in ["a", "b", "a.b", "a.0", "a.0.b"]),
    *["fullDocument", "documentKey._id", "updateDescription.updatedFields.a", "updateDescription.removedFields"],
]
END = {"documentKey._id": "end"}


def random_value(dice, depth=2):
    kind = dice.random() if depth else 1
    if kind < 0.25:
        return [random_value(dice, depth - 1) for _ in range(dice.randrange(3))]
    return {"b": random_value(dice, depth - 1)} if kind < 0.45 else dice.choice(SCALARS)


def random_filter(dice, depth=3):
    kind = dice.random() if depth else 1
    if kind < 0.55:
        operator = dice.choice(["$and", "$and", "$or", "$or", "$nor"])
        return {operator: [random_filter(dice, depth - 1) for _ in range(dice.randint(1, 3))]}
    if dice.random() < 0.2:
        return {"operationType": {"$in": dice.sample(["insert", "update", "replace", "delete"], 2)}}
    listed = dice.sample([*SCALARS, Regex("^a"), [], {"b": 1}], dice.randrange(3))
    return {dice.choice(PATHS): dice.choice([random_value(dice, 1), {"$in": listed}, {"$ne": dice.choice(SCALARS)}])}


def random_write(dice, collection):
    key, fields = (
        {"_id": dice.randrange(3)},
        {name: random_value(dice) for name in dice.sample("ab", dice.randint(1, 2))},
    )
    kind = dice.random()
    if kind < 0.4:
        collection.update_one(key, dice.choice([{"$set": fields}, {"$unset": {"a": 1}}]), upsert=True)
    elif kind < 0.7:
        collection.replace_one(key, fields, upsert=True)
    else:
        collection.delete_one(key)


def tokens_until_end(stream):
    tokens = []
    while changed_ids(events := take(stream)) != ["end"]:
        tokens.append(events[0]["_id"])
    return tokens


def test_a_live_stream_gets_what_a_replay_of_the_log_gets(db, seed):
    """A replay reads every entry. A live stream begins at the first entry that is routed to it, so rounds are short."""
    dice = random.Random(seed)
    db.create_collection("c", changeStreamPreAndPostImages={"enabled": True})
    matched = 0
    for _ in range(30):
        with contextlib.ExitStack() as stack:
            streams = []
            for _ in range(12):
                options = {
                    "pipeline": [{"$match": {"$or": [random_filter(dice), END]}} for _ in range(dice.randint(1, 2))],
                    "full_document": dice.choice([None, "whenAvailable"]),
                    "collation": dice.choice([None, None, {"locale": "en", "strength": 1}]),
                }
                live = stack.enter_context(db.c.watch(**options))
                streams.append((options, live.resume_token, live))
            for _ in range(3):
                random_write(dice, db.c)
            db.c.replace_one({"_id": "end"}, {"round": dice.random()}, upsert=True)
            for options, start, live in streams:
                with db.c.watch(resume_after=start, **options) as replay:
                    expected = tokens_until_end(replay)
                assert tokens_until_end(live) == expected, options
                matched += len(expected)
    assert matched > 50


@pytest.mark.parametrize(
    "match",
    [
        lambda number: {"fullDocument.to": number},
        lambda number: {"operationType": "insert", "fullDocument.tenant": "shared", "fullDocument.to": number},
        lambda number: {"fullDocument.to": {"$in": [number, f"alias{number}"]}},
        lambda number: {
            "$or": [{"operationType": "delete"}, {"fullDocument.to": number, "fullDocument.n": {"$ne": 1}}]
        },
    ],
)
def test_an_event_is_routed_only_to_the_streams_that_it_may_match(running, match):
    with running() as server, server.client() as client, contextlib.ExitStack() as stack:
        messages = client.db.create_collection("c")
        streams = [stack.enter_context(messages.watch([{"$match": match(number)}])) for number in range(50)]
        for number in range(20):
            messages.insert_one({"_id": number, "tenant": "shared", "to": [number, "nobody"]})
        assert [changed_ids(take(stream)) for stream in streams[:20]] == [[number] for number in range(20)]
        assert client.admin.command("serverStatus")["changeStreams"]["routedEntries"] == 20


def test_history_does_not_pass_a_stream_whose_filter_is_quiet(running):
    with running("--oplogSize", "1") as server, server.client() as client:
        messages = client.db.create_collection("c")
        with messages.watch([{"$match": {"fullDocument.to": "me"}}]) as quiet, messages.watch() as pacer:
            for _ in range(30):
                messages.insert_one({"to": "another", "padding": "x" * 100_000})
                take(pacer)
            messages.insert_one({"_id": 1, "to": "me"})
            assert changed_ids(take(quiet)) == [1]
