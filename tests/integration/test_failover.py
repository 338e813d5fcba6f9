"""A replica set under faults: what it keeps, what it undoes, and how it heals."""

import itertools
import threading

import pytest
from pymongo import WriteConcern
from pymongo.errors import PyMongoError

from support.errors import code_of, succeeded
from support.replica_set import ReplicaSet
from support.sessions import RawSession
from support.streams import changed_ids, take
from support.waiting import wait_until

pytestmark = pytest.mark.mayfly_only


class Traffic:
    """Majority inserts of rising ids, and a change stream on them, each on a thread."""

    def __init__(self, members):
        self.members = members
        self.client = members.client(socketTimeoutMS=2000, heartbeatFrequencyMS=500, connectTimeoutMS=1000)
        self.collection = self.client.test.c
        self.acknowledged = []
        self.seen = []
        self.failures = []
        self._last_id = None
        self._is_stopping = False
        self._stream = self.collection.watch(max_await_time_ms=50)
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._write, self._watch)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.wait_for_progress()
        return self

    def __exit__(self, failure, *_):
        self._is_stopping = True
        with self.client:
            if failure is None:
                self._check()

    def wait_for_progress(self):
        goal = len(self.acknowledged) + 5
        wait_until(lambda: len(self.acknowledged) >= goal, "writes are acknowledged")

    def _write(self):
        for number in itertools.count():
            if self._is_stopping:
                return
            try:
                self.collection.insert_one({"_id": number})
                self.acknowledged.append(number)
            except PyMongoError as error:
                self.failures.append(error)

    def _watch(self):
        while "end" not in self.seen[-1:]:
            if event := self._stream.try_next():
                self.seen += changed_ids([event])

    def _check(self):
        self._threads[0].join()
        self.collection.insert_one({"_id": "end"})
        wait_until(lambda: not self._threads[1].is_alive(), "the stream has seen everything")
        stored = [document["_id"] for document in self.collection.find()]
        assert set(self.acknowledged) <= set(stored)
        assert self.seen == stored
        assert self.members.wait_until_equal("test").keys() == {"c"}


def insert(member, document_id, **concern):
    return member.command({"insert": "c", "documents": [{"_id": document_id}], "writeConcern": concern}, "test")


def stored_ids(member):
    return [each["_id"] for each in succeeded(member.command({"find": "c"}, "test"))["cursor"]["firstBatch"]]


def test_fifty_killed_primaries_lose_no_acknowledged_write(replica_set):
    with Traffic(replica_set) as traffic:
        for _ in range(50):
            primary = replica_set.primary()
            primary.kill()
            primary.start()
            replica_set.wait_until_healthy()
            traffic.wait_for_progress()


def test_a_paused_primary_is_replaced_and_rejoins(replica_set):
    with Traffic(replica_set) as traffic:
        paused = replica_set.primary()
        paused.pause()
        traffic.wait_for_progress()
        assert replica_set.primary() is not paused
        paused.resume()
        replica_set.wait_until_healthy()
        traffic.wait_for_progress()


def test_a_partitioned_primary_is_replaced_and_rejoins(replica_set):
    with Traffic(replica_set) as traffic:
        isolated = replica_set.primary()
        replica_set.partition(isolated)
        wait_until(lambda: not isolated.hello()["isWritablePrimary"], "it steps down")
        traffic.wait_for_progress()
        replica_set.heal()
        replica_set.wait_until_healthy()


def test_a_rolling_restart_fails_no_write(replica_set):
    with Traffic(replica_set) as traffic:
        for member in [*replica_set.secondaries(), replica_set.primary()]:
            member.restart()
            replica_set.wait_until_healthy()
            traffic.wait_for_progress()
    assert traffic.failures == []


def test_a_deposed_primary_undoes_what_no_majority_holds(replica_set):
    old = replica_set.primary()
    succeeded(insert(old, "kept", w=3))
    succeeded(old.command({"create": "other", "writeConcern": {"w": 3}}, "test"))
    with old.connect() as waiting:
        for secondary in replica_set.secondaries():
            secondary.set_fail_point("stopReplProducer", True)
        unsafe = {"writeConcern": {"w": 1}}
        succeeded(insert(old, "lost", w=1))
        succeeded(old.command({"delete": "c", "deletes": [{"q": {"_id": "kept"}, "limit": 1}], **unsafe}, "test"))
        succeeded(old.command({"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}], **unsafe}, "test"))
        succeeded(old.command({"drop": "other", **unsafe}, "test"))
        waiting.start("test", {"insert": "c", "documents": [{"_id": "unconfirmed"}]})
        wait_until(lambda: "unconfirmed" in stored_ids(old), "it is applied")
        replica_set.partition(old)
        for secondary in replica_set.reachable:
            secondary.set_fail_point("stopReplProducer", False)
        assert waiting.receive().document["writeConcernError"]["code"] == 189
    succeeded(insert(replica_set.primary(), "new"))
    replica_set.heal()
    assert replica_set.wait_until_equal("test").keys() == {"c", "other"}
    assert stored_ids(old) == ["kept", "new"]
    assert len(old.command({"listIndexes": "c"}, "test")["cursor"]["firstBatch"]) == 1
    assert "Rolling back" in old.log


def test_retries_apply_once_across_a_failover(replica_set):
    old = replica_set.primary()
    succeeded(insert(old, 1))
    increment = {"findAndModify": "c", "query": {"_id": 1}, "update": {"$inc": {"n": 1}}, "new": True}
    with old.connect() as connection:
        writer, committer, unfinished = (RawSession(connection, "test") for _ in range(3))
        assert writer.retryable(7, increment)["value"]["n"] == 1
        succeeded(committer.begin(3, {"insert": "c", "documents": [{"_id": 2}]}))
        succeeded(committer.commit(3))
        succeeded(unfinished.begin(1, {"insert": "c", "documents": [{"_id": 3}]}))
    old.kill()
    new = replica_set.primary()
    with new.connect() as connection:
        writer.connection = committer.connection = unfinished.connection = connection
        assert writer.retryable(7, increment)["value"]["n"] == 1
        assert code_of(writer.retryable(6, increment)) == 225
        succeeded(committer.commit(3))
        assert unfinished.commit(1)["errorLabels"] == ["TransientTransactionError"]
    assert stored_ids(new) == [1, 2]


def test_a_step_down_aborts_transactions_and_keeps_cursors(replica_set):
    old = replica_set.primary()
    succeeded(old.command({"insert": "c", "documents": [{"_id": 1}, {"_id": 2}]}, "test"))
    with old.connect() as connection:
        session = RawSession(connection, "test")
        succeeded(session.begin(1, {"delete": "c", "deletes": [{"q": {}, "limit": 0}]}))
        cursor = connection.command("test", {"find": "c", "batchSize": 1})["cursor"]["id"]
        first_id = old.hello()["electionId"]
        succeeded(old.command({"replSetStepDown": 60}))
        assert replica_set.primary().hello()["electionId"] > first_id
        assert connection.command("test", {"getMore": cursor, "collection": "c"})["cursor"]["nextBatch"] == [{"_id": 2}]
        succeeded(old.command({"replSetStepUp": 1}))
        assert code_of(session.commit(1)) == 251
    succeeded(old.command({"delete": "c", "deletes": [{"q": {"_id": 1}, "limit": 1}]}, "test"))


def test_a_step_down_needs_a_successor_unless_forced(replica_set):
    primary = replica_set.primary()
    for secondary in replica_set.secondaries():
        succeeded(secondary.command({"replSetFreeze": 600}))
    succeeded(insert(primary, 1, w=3))
    assert code_of(primary.command({"replSetStepDown": 60, "secondaryCatchUpPeriodSecs": 0})) == 262
    succeeded(insert(primary, 2))
    succeeded(primary.command({"replSetStepDown": 600, "force": True}))
    assert not any(member.hello()["isWritablePrimary"] for member in replica_set.members)
    succeeded(primary.command({"replSetFreeze": 0}))
    assert replica_set.primary() is primary


def test_a_waiting_hello_hears_of_a_new_primary(replica_set):
    successor = replica_set.secondaries()[0]
    with successor.connect() as connection:
        version = successor.hello()["topologyVersion"]
        connection.start("admin", {"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 600_000})
        succeeded(successor.command({"replSetStepUp": 1}))
        assert connection.receive().document["topologyVersion"]["counter"] > version["counter"]


def test_the_member_of_highest_priority_takes_over_again(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, "--rs-priorities", "1,5,1") as members:
        preferred = members.members[1]
        wait_until(lambda: members.primary() is preferred, "it leads")
        succeeded(insert(preferred, 1))
        preferred.kill()
        succeeded(insert(members.primary(), 2))
        preferred.start()
        wait_until(lambda: members.primary() is preferred, "it leads again")
        assert stored_ids(preferred) == [1, 2]


def test_members_are_replaced_by_copies_while_writes_go_on(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, "--oplogSize", "2") as members, members.client() as client:
        bulk = client.bulk.c
        bulk.create_index("n", unique=True)
        bulk.insert_many([{"n": n, "text": "x" * 10_000} for n in range(600)])
        with client.bulk.marks.watch() as stream:
            client.bulk.marks.insert_many([{"_id": n} for n in range(3)])
            token = take(stream)[0]["_id"]
        with Traffic(members) as traffic:
            for member in members.members:
                member.kill()
                member.start()
                members.wait_until_healthy()
                traffic.wait_for_progress()
                assert "The copy is complete" in member.log
        members.wait_until_equal("bulk")
        assert bulk.find_one({"n": 599}, hint="n_1")["n"] == 599
        with client.bulk.marks.watch(resume_after=token) as resumed:
            assert changed_ids(take(resumed, 2)) == [1, 2]


def test_a_secondary_that_falls_out_of_history_is_copied_to(binary, tmp_path):
    with ReplicaSet(binary, tmp_path, "--oplogSize", "1") as members, members.client() as client:
        lagging = members.secondaries()[0]
        lagging.set_fail_point("stopReplProducer", True)
        for _ in range(4):
            client.test.c.insert_one({"text": "x" * 2**20})
        lagging.set_fail_point("stopReplProducer", False)
        client.test.c.with_options(write_concern=WriteConcern(w=3)).insert_one({})
        assert members.wait_until_equal("test").keys() == {"c"}
        assert "The copy is complete" in lagging.log


def test_the_last_survivor_founds_the_set_again_and_says_so(replica_set):
    succeeded(insert(replica_set.primary(), 1, w=3))
    first_id = replica_set.primary().hello()["electionId"]
    survivor, other = replica_set.secondaries()
    wiped = [replica_set.primary(), other]
    for member in wiped:
        member.kill()
    wiped[0].start()
    wait_until(lambda: survivor.status().get("awaitedMembers") == [other.host], "it names the missing member")
    assert "replSetReconfig" in survivor.status()["advice"]
    wait_until(lambda: f"Waiting for {other.host}" in survivor.log, "it logs the missing member")
    other.start()
    replica_set.wait_until_healthy()
    assert [stored_ids(member) for member in replica_set.members] == [[1]] * 3
    assert replica_set.primary().hello()["electionId"] > first_id
    assert "LOST" in survivor.log
