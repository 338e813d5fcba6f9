"""What the dashboard's API says about a bus."""

import csv
import io
import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.dashboard import HTTP, MARKUP, Site, announce, answer_to, message
from support.streams import take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only

# Where a broadcast, its lock and its answer go.
LAYOUTS = {
    "StandardMessaging": ("msg", "msg_lck", "msg"),
    "DualChannelMessaging": ("msg", "msg_lck", "msg_dm_asker"),
    "MultiCollectionMessaging": ("msg_orders", "msg_lck_orders", "dm_asker"),
}


@pytest.fixture
def server(running):
    with running(*HTTP) as server:
        yield server


@pytest.fixture
def db(server):
    with server.client() as client:
        yield client.bus


@pytest.fixture
def site(server):
    return Site(server)


def rows(site, by="topic", period="minute"):
    return {row["name"]: row for row in site.request("/api/traffic", database="bus", by=by, period=period).json["rows"]}


def give_up_on_answers(db):
    db.client.admin.command("setParameter", dashboardAnswerMillis=1)


def until_state(feed, state):
    def latest():
        return next((each for each in next(feed)["messages"] if each["state"] == state), None)

    return wait_until(latest, f"a message is {state}")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_message_is_followed_to_its_answer(site, db, layout):
    queue, locks, inbox = (db[name] for name in LAYOUTS[layout])
    request = message("orders", msg="one pizza", exclusive=True)
    with site.feed(database="bus") as feed:
        queue.insert_one(request)
        shown = until_state(feed, "waiting")
        assert (shown["id"], shown["topic"], shown["text"], shown["exclusive"]) == (
            str(request["_id"]),
            "orders",
            "one pizza",
            True,
        )
        assert rows(site)["orders"]["backlog"] == rows(site, "sender")["asker"]["backlog"] == 1
        locks.insert_one({"_id": request["_id"], "lock_id": "cook"})
        until_state(feed, "locked")
        queue.update_one({}, {"$addToSet": {"processed_by": "cook"}})
        assert until_state(feed, "processed")["handlers"] == ["cook"]
        inbox.insert_one(answer_to(request, "cook", msg="coming"))
        answer = until_state(feed, "answered")["answer"]
        assert (answer["sender"], answer["text"]) == ("cook", "coming")
    assert [rows(site)["orders"][field] for field in ("messages", "answered", "backlog")] == [1, 1, 0]


def test_timeouts(site, db):
    with site.feed(database="bus") as feed:
        db.msg.insert_one(message("expiring", seconds=0.1))
        assert until_state(feed, "timedOut")["topic"] == "expiring"
        db.msg.insert_many([message("notice"), message("ignored")])
        db.msg.update_one({"topic": "notice"}, {"$addToSet": {"processed_by": "a"}})
        until_state(feed, "processed")
        give_up_on_answers(db)
        assert until_state(feed, "unanswered")["topic"] == "ignored"


def test_the_counts_of_a_known_run_are_exact_and_its_percentiles_close(site, db, seed):
    chance = random.Random(seed)
    requests = [message(chance.choice("ab"), f"asker {number % 3}") for number in range(600)]
    answerers = {each["_id"]: chance.choice(["quick", "slow"]) for each in requests[:500]}
    # The true times are the events', which nothing but the round trips depend on.
    with db.msg.watch() as stream:
        for request in requests:
            db.msg.insert_one(request)
        for request in chance.sample(requests[:500], 500):
            db.msg.insert_one(answer_to(request, answerers[request["_id"]]))
        times = {
            each["fullDocument"]["in_answer_to"] or str(each["fullDocument"]["_id"]): each["wallTime"]
            for each in take(stream, 1100)
        }
    wait_until(lambda: sum(row["answered"] for row in rows(site).values()) == 500, "all is seen")
    give_up_on_answers(db)
    wait_until(lambda: sum(row["unanswered"] for row in rows(site).values()) == 100, "the rest is given up")

    for by in ("topic", "sender", "answerer"):
        for period in ("minute", "hour", "day"):
            found = rows(site, by, period)
            assert len(found) == (3 if by == "sender" else 2)
            for name, row in found.items():
                own = [each["_id"] for each in requests if each.get(by, answerers.get(each["_id"])) == name]
                trips = sorted(
                    (times[each] - times[str(each)]).total_seconds() * 1000 for each in own if each in answerers
                )
                assert (row["messages"], row["answered"], row["unanswered"]) == (
                    len(own),
                    len(trips),
                    len(own) - len(trips),
                )
                assert sum(each["messages"] for each in row["periods"]) == len(own)
                for percent in (50, 95, 99):
                    assert row[f"p{percent}"] == pytest.approx(
                        trips[math.ceil(len(trips) * percent / 100) - 1], rel=0.05
                    )


def test_names_beyond_the_limit_are_counted_together(site, db):
    db.msg.insert_many([message(f"topic {number}") for number in range(1000)])
    wait_until(lambda: sum(row["messages"] for row in rows(site).values()) == 1000, "all is seen")
    assert (len(rows(site)), rows(site)["(other)"]["backlog"]) == (256, 745)


def test_names_stay_text_in_a_spreadsheet(site, db):
    db.msg.insert_many([message(name) for name in ("=1+1", " @x", "a;-b", MARKUP, "é")])
    wait_until(lambda: len(rows(site)) == 5, "all is seen")
    assert MARKUP in rows(site)
    table = csv.DictReader(io.StringIO(site.request("/api/traffic", database="bus", format="csv").text[1:], newline=""))
    assert {(row["topic"], row["messages"]) for row in table} == {
        (name, "1") for name in ("'=1+1", " '@x", "a;'-b", MARKUP.replace("\n=", "\n'="), "é")
    }


def test_a_feed_is_sampled_and_takes_nothing_away(site, db):
    db.msg.insert_one(message("first"))
    with site.feed(database="bus") as feed:
        until_state(feed, "waiting")
        db.msg.insert_many([message("burst") for _ in range(2000)])
        news = []

        def is_accounted_for():
            news.append(next(feed))
            return sum(len(each["messages"]) + each["skipped"] for each in news) == 2000

        wait_until(is_accounted_for, "every message is shown or counted")
    assert max(len(each["messages"]) for each in news) <= 100
    assert db.msg.count_documents({"processed_by": []}) == 2001
    assert db.client.admin.command("listConsumers")["consumers"] == []


def test_any_collection_can_be_tailed(site, db):
    events = []
    with site.feed(database="bus", collection="plain") as feed:
        db.plain.insert_one({"_id": 1})
        db.other.insert_one({})
        db.plain.update_one({}, {"$set": {"a": "b"}})
        db.plain.drop()
        wait_until(lambda: events.extend(next(feed)["events"]) or len(events) == 4, "all have arrived")
    assert [(each["kind"], each["id"]) for each in events] == [
        ("create", ""),
        ("insert", "1"),
        ("update", "1"),
        ("drop", ""),
    ]
    assert events[2]["text"] == '{ _id: 1, a: "b" }'


def test_a_tail_names_each_change_of_the_catalog(site, db):
    events = []
    db.client.model.plain.insert_one({})
    with site.feed(database="bus", collection="plain") as feed:
        db.client.admin.command("forkDatabase", "model", to="bus")
        db.plain.create_index("a")
        db.command("collMod", "plain", validator={"a": 1})
        db.plain.drop_indexes()
        wait_until(lambda: events.extend(next(feed)["events"]) or len(events) == 4, "all have arrived")
    assert [each["kind"] for each in events] == ["create", "createIndexes", "modify", "dropIndexes"]


@pytest.mark.parametrize(
    ("layout", "queue"), [("StandardMessaging", "msg"), ("MultiCollectionMessaging", "msg_morphium_status_info")]
)
def test_participants_are_asked_where_they_listen(site, db, layout, queue):
    announce(db, "worker", layout)
    db.msg_participants.insert_one({"_id": "crashed", "implementation": "DualChannelMessaging", "last_seen": 0})
    assert site.request("/api/participants", database="bus").json["mixedQueues"] == []
    status = {
        "jvm.heap.used": 5,
        "jvm.threads.active": 7,
        "morphium.driver.stats": {"ERRORS": 2.0},
        "morphium.config": "secret",
    }
    with db[queue].watch() as stream, ThreadPoolExecutor() as pool:

        def ask():
            asking = pool.submit(site.request, "/api/status", {}, database="bus")
            db.inbox.insert_one(answer_to(take(stream)[0]["fullDocument"], "worker", map_value=status))
            return asking.result().json["answers"]

        (answer,) = wait_until(ask, "it answers in time")
    assert (answer["id"], answer["heapUsed"], answer["threads"], answer["errors"]) == ("worker", 5, 7, 2)
    assert "secret" not in str(answer)
    announce(db, "newcomer", "DualChannelMessaging")
    assert site.request("/api/participants", database="bus").json["mixedQueues"] == ["msg"]
