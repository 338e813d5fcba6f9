"""The real Morphium client on three members. `make test-clients` names its jars in MORPHIUM_JARS."""

import contextlib
import os
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path

import pytest

from support.waiting import wait_until

HERE = Path(__file__).parent
JAVA = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
DATABASE = "morphium"
# Longer than Morphium's slowest way to find a message, which is a poll every 10 s.
QUIET_SECONDS = 25

pytestmark = pytest.mark.parametrize(
    "layout", ["StandardMessaging", "DualChannelMessaging", "MultiCollectionMessaging"]
)


class Clients:
    """Messaging.java, and what it has reported: for each kind of report and each value, the further words."""

    def __init__(self, process):
        self.reports = defaultdict(lambda: defaultdict(list))
        self.last_report = time.monotonic()
        self._process = process
        threading.Thread(target=self._listen, daemon=True).start()
        self.wait_for("the clients have started", lambda: self.reports["ready"])
        ((self.collection, (self.lock_collection,)),) = self.reports["ready"].items()

    def send(self, kind, *values):
        self._process.stdin.writelines(f"{kind} {value}\n" for value in values)
        self._process.stdin.flush()

    def send_until_acknowledged(self, kind, value):
        """Just after a failover, Morphium can wait 30 s for a connection to the dead primary, and then throw."""
        outcomes = [self.reports[report] for report in ["sent", "answered", "failed"]]
        for _ in range(3):
            self.send(kind, value)
            self.wait_for(f"{value} is sent", lambda: any(value in outcome for outcome in outcomes))
            if self.reports["failed"].pop(value, None) is None:
                return
        raise AssertionError(f"{value} could not be sent")

    def wait_for(self, what, condition):
        """For as long as there is progress."""
        while not condition():
            assert self._process.poll() is None, "the clients have crashed"
            seen = self.last_report
            wait_until(lambda seen=seen: condition() or self.last_report > seen or self._process.poll(), what)

    def _listen(self):
        for line in self._process.stdout:
            if line.startswith("@"):
                report, value, *rest = line[1:].split()
                self.reports[report][value] += rest
                self.last_report = time.monotonic()


@pytest.fixture
def clients(replica_set, layout, tmp_path):
    jars = Path(os.environ["MORPHIUM_JARS"]).resolve()
    command = [JAVA, "-cp", jars / "*", f"-Dlogback.configurationFile={HERE / 'logback.xml'}", HERE / "Messaging.java"]
    command += [",".join(replica_set.hosts), DATABASE, layout]
    with contextlib.ExitStack() as stack:
        log = stack.enter_context((tmp_path / "morphium.log").open("w"))
        process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        )
        stack.callback(process.kill)
        yield Clients(process)


def exchange_each_kind(clients, prefix):
    """Returns who handled what, as lists that go on filling."""
    handled = {}
    for kind, receivers in [("broadcast", 3), ("directed", 1), ("exclusive", 1), ("request", 1)]:
        value = f"{prefix}-{kind}"
        names = handled[kind] = clients.reports["handled"][value]
        clients.send_until_acknowledged(kind, value)
        clients.wait_for(f"{value} is handled", lambda names=names, receivers=receivers: len(names) >= receivers)
    clients.wait_for("the answer arrives", lambda: clients.reports["answered"].get(f"{prefix}-request"))
    assert clients.reports["answered"][f"{prefix}-request"] == handled["request"]
    return handled


def test_each_kind_of_message_arrives_before_and_after_a_failover(replica_set, clients):
    before = exchange_each_kind(clients, "before")
    with replica_set.client() as client:
        # A broadcast is marked after its handler has run, and would come again if the kill lost a mark.
        marked = {"value": "before-broadcast", "processed_by": {"$size": 3}}
        wait_until(lambda: client[DATABASE][clients.collection].find_one(marked), "the broadcast is marked")
        replica_set.primary().kill()
        replica_set.wait_until_healthy()
        after = exchange_each_kind(clients, "after")
        registered = {each["namespace"]: each for each in client.admin.command("getMessagingStats")["collections"]}

    for handled in (before, after):
        assert (sorted(handled["broadcast"]), handled["directed"]) == (["a", "b", "c"], ["b"])
        assert len(handled["exclusive"]) == len(handled["request"]) == 1
    assert registered[f"{DATABASE}.{clients.collection}"]["lockCollection"] == f"{DATABASE}.{clients.lock_collection}"


def test_no_exclusive_message_is_handled_twice_across_a_kill(replica_set, clients, layout):
    count = 10_000
    sent, failed, handled = (clients.reports[report] for report in ["sent", "failed", "handled"])
    clients.send("exclusive", *range(count // 2))
    clients.wait_for("a quarter is handled", lambda: len(handled) >= count // 4)
    clients.send("exclusive", *range(count // 2, count))
    clients.wait_for("sending has gone on", lambda: len(sent) >= count // 2 + 100)
    replica_set.primary().kill()
    clients.wait_for("all are sent", lambda: len(sent) + len(failed) == count)

    def has_settled():
        return set(sent) <= set(handled) or time.monotonic() > clients.last_report + QUIET_SECONDS

    clients.wait_for("the consumers are idle", has_settled)
    assert {value: names for value, names in handled.items() if len(names) > 1} == {}
    unhandled = set(sent) - set(handled)
    with replica_set.client() as client:
        db = client[DATABASE]
        assert set(sent) <= set(db[clients.collection].distinct("value"))
        # A consumer whose lock was granted, but not the reply, takes itself for the loser and leaves the lock behind.
        locked = {"_id": {"$in": db[clients.lock_collection].distinct("_id")}, "processed_by": []}
        assert unhandled <= set(db[clients.collection].distinct("value", locked))
    print(f"\n{layout}: {len(sent)} acknowledged, {len(handled)} handled, {len(unhandled)} behind an orphaned lock")
