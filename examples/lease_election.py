"""A lease election. Each grant has its own owner token, so a leader that has stalled cannot act on a lease it lost.

Start Mayfly with `--memory-exempt lease_election_example.leases`, and the lease changes hands even when memory is full.
"""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from pymongo.collection import Collection
from pymongo.errors import DuplicateKeyError

from scratch import Document, scratch_database

CANDIDATES = 5


def acquire(leases: Collection[Document], name: str, term: timedelta) -> str | None:
    """The owner token, or None while another holds the lease: then the upsert collides with its document."""
    token, now = uuid.uuid4().hex, datetime.now(UTC)
    try:
        grant = {"$set": {"token": token, "expireAt": now + term}}
        leases.update_one({"_id": name, "expireAt": {"$lt": now}}, grant, upsert=True)
    except DuplicateKeyError:
        return None
    return token


def extend(leases: Collection[Document], name: str, token: str, term: timedelta) -> bool:
    now = datetime.now(UTC)
    held = {"_id": name, "token": token, "expireAt": {"$gt": now}}
    return leases.update_one(held, {"$set": {"expireAt": now + term}}).matched_count == 1


def release(leases: Collection[Document], name: str, token: str) -> bool:
    return leases.delete_one({"_id": name, "token": token}).deleted_count == 1


def elect(leases: Collection[Document], term: timedelta) -> list[str]:
    """All candidates race, again and again until there are winners."""
    with ThreadPoolExecutor(CANDIDATES) as pool:
        while True:
            tokens = pool.map(lambda _: acquire(leases, "scheduler", term), range(CANDIDATES))
            if winners := [token for token in tokens if token]:
                return winners
            time.sleep(0.05)


def main() -> None:
    minute = timedelta(minutes=1)
    with scratch_database("lease_election", __doc__, "leases") as db:
        # Only for tidiness: an expired lease can be taken before it is deleted.
        db.leases.create_index("expireAt", expireAfterSeconds=0)
        first = elect(db.leases, minute)
        # Its last renewal is a short one, and then it stalls.
        extend(db.leases, "scheduler", first[0], timedelta(milliseconds=200))
        second = elect(db.leases, minute)
        print(f"winners among {CANDIDATES} candidates: {len(first)}, then {len(second)}")
        for who, token in [("stalled", first[0]), ("new", second[0])]:
            extended, released = extend(db.leases, "scheduler", token, minute), release(db.leases, "scheduler", token)
            print(f"the {who} leader: extends {extended}, releases {released}")


if __name__ == "__main__":
    main()
