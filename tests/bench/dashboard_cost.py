"""What an open dashboard adds to the way from an insert to its event. Exits with 1 if that is 5% or more."""

import argparse
import contextlib
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from three_members import delivery_millis

from support.dashboard import HTTP, Site
from support.replica_set import Member, ReplicaSet

PAIRS = 21
MESSAGES = 500
MOST_PERCENT = 5


def browse(member: Member) -> None:
    """Asks for what the Overview and the Messages view ask for, as often, and leaves the drawing out."""
    site = Site(member)
    asked = 0.0
    with site.feed(database="bench") as feed:
        for _ in feed:
            if time.monotonic() >= asked + 1:
                asked = time.monotonic()
                for path in ("/api/buses", "/api/overview", "/api/collections"):
                    assert site.request(path).status == 200


@contextlib.contextmanager
def browsing(member: Member) -> Iterator[None]:
    browser = multiprocessing.get_context("fork").Process(target=browse, args=[member])
    browser.start()
    try:
        yield
        assert browser.is_alive()
    finally:
        browser.kill()
        browser.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mayfly", type=Path, default="build/mayfly")
    binary = parser.parse_args().mayfly.resolve()
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        plain = stack.enter_context(ReplicaSet(binary, folders[0])).primary()
        watched = stack.enter_context(ReplicaSet(binary, folders[1], *HTTP)).primary()

        def measure(member: Member) -> float:
            with browsing(member) if member is watched else contextlib.nullcontext():
                return statistics.median(delivery_millis(member.port, 0, MESSAGES))

        added = []
        for pair in range(PAIRS):
            millis = {member: measure(member) for member in [plain, watched][:: 1 if pair % 2 else -1]}
            added.append(100 * (millis[watched] / millis[plain] - 1))
    percent = statistics.median(added)
    verdict = "" if percent < MOST_PERCENT else ": MISSED"
    print(f"An open dashboard adds {percent:.1f}% to insert to event (the median of {PAIRS} pairs){verdict}")
    return 0 if percent < MOST_PERCENT else 1


if __name__ == "__main__":
    sys.exit(main())
