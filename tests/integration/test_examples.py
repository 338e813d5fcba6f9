"""The broker's examples, run as a user runs them."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.waiting import PATIENCE_SECONDS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(server, db):
    def lines(name):
        command = [sys.executable, EXAMPLES / name, "--uri", server.uri, "--database", db.name]
        finished = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout.splitlines()

    return lines


@pytest.mark.mayfly_only
def test_each_request_gets_one_answer(run, db):
    assert run("request_answer.py") == [f"50 requests got 50 answers, which add up to {sum(n * n for n in range(50))}"]
    assert db.msg_lck.count_documents({}) == 0


def test_an_observer_sees_every_step_and_consumes_nothing(run):
    seen = ["orders: 2 sent", "mail: 1 sent", "orders: 2 processed", "orders: 1 removed"]
    assert run("observer.py") == [*seen, "1 still waiting"]


def test_a_lease_has_one_owner_at_a_time(run):
    assert run("lease_election.py") == [
        "winners among 5 candidates: 1, then 1",
        "the stalled leader: extends False, releases False",
        "the new leader: extends True, releases True",
    ]


def test_the_outbox_publishes_each_partition_in_order(run):
    in_order = [order for order in [*range(0, 20, 2), *range(1, 20, 2)] if order != 7]
    assert run("outbox.py") == [f"published {in_order}", "dead letters [7], left in the outbox 0"]
