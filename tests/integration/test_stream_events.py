"""The rarer events and options of change streams."""

import itertools

import pytest
from bson import Timestamp

from support.errors import fails_with
from support.streams import changed_ids, take

SPLIT = {"$changeStreamSplitLargeEvent": {}}
IMAGES = {"full_document": "required", "full_document_before_change": "required"}
NINE_MEGABYTES = "x" * (9 << 20)


def types(events):
    return [event["operationType"] for event in events]


def test_expanded_events_tell_of_the_catalog(db):
    with db.watch(show_expanded_events=True) as stream:
        db.create_collection("c")
        db.c.insert_one({})
        db.command("createIndexes", "c", indexes=[{"key": {name: 1}, "name": name} for name in "ab"])
        db.c.drop_indexes()
        events = take(stream, 5)
    assert types(events) == ["create", "insert", "createIndexes", "dropIndexes", "dropIndexes"]
    named = [[index["name"] for index in event["operationDescription"]["indexes"]] for event in events[2:]]
    assert (named[0], sorted(named[1:])) == (["a", "b"], [["a"], ["b"]])
    assert len({event["collectionUUID"] for event in events}) == 1
    with db.watch(show_expanded_events=True, resume_after=events[3]["_id"]) as resumed:
        assert take(resumed) == events[4:]


def test_a_modify_event_has_the_options_as_they_were(db):
    db.create_collection("c", validator={"a": 1})
    db.c.create_index("at", name="ttl", expireAfterSeconds=50)
    with db.c.watch(show_expanded_events=True) as stream:
        db.command("collMod", "c", index={"name": "ttl", "expireAfterSeconds": 60, "hidden": True})
        (event,) = take(stream)
    assert event["operationDescription"] == {"index": {"name": "ttl", "expireAfterSeconds": 60, "hidden": True}}
    assert event["stateBeforeChange"] == {
        "collectionOptions": {"uuid": event["collectionUUID"], "validator": {"a": 1}},
        "indexOptions": {"expireAfterSeconds": 50, "hidden": False},
    }


def test_images_are_kept_from_the_coll_mod_on(db):
    db.c.insert_one({"_id": 1, "n": 0})
    with db.c.watch(full_document_before_change="whenAvailable") as stream, db.c.watch(**IMAGES) as strict:
        db.c.update_one({}, {"$inc": {"n": 1}})
        db.command("collMod", "c", changeStreamPreAndPostImages={"enabled": True})
        db.c.replace_one({}, {"n": 2})
        db.c.delete_one({})
        before = [event["fullDocumentBeforeChange"] for event in take(stream, 3)]
        assert before == [None, {"_id": 1, "n": 1}, {"_id": 1, "n": 2}]
        with fails_with(47):
            take(strict)


def test_start_after_goes_on_past_an_invalidate(db):
    db.create_collection("c")
    with db.c.watch() as stream:
        db.c.drop()
        drop, invalidate = take(stream, 2)
    db.c.insert_one({"_id": 1})
    with db.c.watch(resume_after=drop["_id"]) as resumed:
        assert take(resumed) == [invalidate]
    with db.c.watch(start_after=invalidate["_id"]) as restarted:
        assert changed_ids(take(restarted)) == [1]
    with fails_with(260):
        db.c.watch(resume_after=invalidate["_id"])


def test_a_token_of_another_collections_event_is_refused(db):
    with db.c.watch() as stream:
        db.c.insert_one({})
        token = take(stream)[0]["_id"]
    db.other.insert_one({})
    with fails_with(280):
        take(db.other.watch(resume_after=token))


@pytest.mark.mayfly_only
def test_a_token_of_another_format_makes_morphium_start_afresh(db):
    with db.c.watch() as stream:
        ours = stream.resume_token["_data"]
    assert ours.endswith("01")
    for foreign in [ours[:-2] + "02", "0" * 16]:
        with fails_with(286) as caught:
            db.c.watch(resume_after={"_data": foreign})
        assert "resume point may no longer be in the oplog" in str(caught.value)


def test_a_start_in_the_future_skips_what_comes_before_it(db):
    with db.c.watch(start_at_operation_time=Timestamp(2**31 - 1, 1), max_await_time_ms=1) as stream:
        with db.c.watch() as control:
            db.c.insert_one({})
            take(control)
        assert stream.try_next() is None


def test_a_raw_update_description_is_the_oplogs_diff(db):
    db.c.insert_one({"_id": 1})
    with db.c.aggregate([{"$changeStream": {"showRawUpdateDescription": True}}]) as stream:
        db.c.update_one({}, {"$set": {"a": 1}})
        assert next(stream)["rawUpdateDescription"] == {"$v": 2, "diff": {"i": {"a": 1}}}


def test_a_large_event_is_split_and_can_be_resumed_from_any_fragment(db):
    db.create_collection("c", changeStreamPreAndPostImages={"enabled": True})
    db.c.insert_one({"_id": 1, "a": NINE_MEGABYTES})
    with db.c.watch([SPLIT], **IMAGES) as stream, db.c.watch(**IMAGES) as unsplit:
        db.c.update_one({}, {"$set": {"a": NINE_MEGABYTES + "y"}})
        db.c.insert_one({"_id": 2})
        events = take(stream, 4)
        with fails_with(10334):
            take(unsplit)

    numbers = [event.get("splitEvent") for event in events]
    assert numbers == [*({"fragment": number, "of": 3} for number in (1, 2, 3)), None]
    assert [list(event)[-1] for event in events[:3]] == [
        "fullDocument",
        "fullDocumentBeforeChange",
        "updateDescription",
    ]
    tokens = [event["_id"] for event in events]
    assert all(earlier["_data"] < later["_data"] for earlier, later in itertools.pairwise(tokens))
    for position in range(3):
        with db.c.watch([SPLIT], resume_after=tokens[position], **IMAGES) as resumed:
            assert take(resumed)[0]["_id"] == tokens[position + 1]
    for pipeline, options in [([], IMAGES), ([SPLIT], {})]:
        with fails_with(280):
            take(db.c.watch(pipeline, resume_after=tokens[0], **options))


@pytest.mark.parametrize(
    ("stages", "code"),
    [([SPLIT, {"$match": {}}], 7182802), ([SPLIT, SPLIT], 7182802), ([{"$changeStreamSplitLargeEvent": 1}], 7182800)],
)
def test_splitting_comes_last_and_takes_no_options(db, stages, code):
    with fails_with(code):
        db.c.watch(stages)


def test_views_have_expanded_events(db):
    with db.watch(show_expanded_events=True) as stream:
        db.create_collection("v", viewOn="c", pipeline=[])
        db.command("collMod", "v", viewOn="d", pipeline=[])
        db.v.drop()
        events = take(stream, 3)
    assert types(events) == ["create", "modify", "drop"]
    assert [event["ns"]["coll"] for event in events] == ["v"] * 3
    assert (events[0]["nsType"], events[1]["operationDescription"]) == ("view", {"viewOn": "d", "pipeline": []})
