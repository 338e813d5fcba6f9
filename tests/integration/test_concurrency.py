"""Transfers, plain writes and index builds at once: no wrong total, no lost update, no duplicate unique key."""

import contextlib
import functools
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from pymongo.errors import DuplicateKeyError, OperationFailure
from pymongo.read_concern import ReadConcern

ACCOUNTS = 8
OPENING_BALANCE = 100
NAMES = 12
STEPS = 150


class Bank:
    def __init__(self, db):
        self.db = db
        self.writers_done = threading.Event()
        db.accounts.insert_many({"_id": key, "balance": OPENING_BALANCE, "visits": 0} for key in range(ACCOUNTS))
        db.accounts.create_index("name", unique=True, sparse=True)

    def in_transaction(self, work):
        with self.db.client.start_session() as session:
            return session.with_transaction(work, read_concern=ReadConcern("snapshot"))

    def rename(self, key, name, session=None):
        self.db.accounts.update_one({"_id": key}, {"$set": {"name": name}}, session=session)

    def transfer(self, source, target, amount):
        def read_then_write(session):
            # Whole documents are written back, so an unnoticed concurrent write would be lost.
            for key, change in [(source, -amount), (target, amount)]:
                account = self.db.accounts.find_one(key, session=session)
                account["balance"] += change
                self.db.accounts.replace_one({"_id": key}, account, session=session)

        self.in_transaction(read_then_write)

    def transact(self, generator):
        changes = Counter()
        for _ in range(STEPS):
            source, target = generator.sample(range(ACCOUNTS), 2)
            amount, name = generator.randint(1, 10), generator.randrange(NAMES)
            self.transfer(source, target, amount)
            changes.update({(source, "balance"): -amount, (target, "balance"): amount})
            with contextlib.suppress(DuplicateKeyError):
                self.in_transaction(functools.partial(self.rename, source, name))
        return changes

    def write_plainly(self, generator):
        changes = Counter()
        for _ in range(STEPS):
            keys = generator.sample(range(ACCOUNTS), generator.randint(1, 3))
            self.db.accounts.update_many({"_id": {"$in": keys}}, {"$inc": {"visits": 1}})
            changes.update((key, "visits") for key in keys)
            with contextlib.suppress(DuplicateKeyError):
                self.rename(keys[0], generator.randrange(NAMES))
        return changes

    def audit(self, hint="_id_"):
        accounts = self.in_transaction(lambda session: list(self.db.accounts.find(hint=hint, session=session)))
        assert sorted(account["_id"] for account in accounts) == list(range(ACCOUNTS))
        assert sum(account["balance"] for account in accounts) == ACCOUNTS * OPENING_BALANCE
        names = [account["name"] for account in accounts if "name" in account]
        assert len(names) == len(set(names))
        return accounts

    def keep_auditing(self):
        while not self.writers_done.is_set():
            self.audit()

    def keep_building_indexes(self):
        while not self.writers_done.is_set():
            index = self.db.accounts.create_index({"balance": 1, "visits": 1})
            keys = [(account["balance"], account["visits"]) for account in self.audit(hint=index)]
            assert keys == sorted(keys)
            self.db.accounts.drop_index(index)


def test_transfers_plain_writes_and_index_builds(db, seed):
    bank = Bank(db)
    jobs = [bank.transact] * 3 + [bank.write_plainly] * 2
    changes = Counter()
    with ThreadPoolExecutor(len(jobs) + 2) as pool:
        checkers = [pool.submit(bank.keep_auditing), pool.submit(bank.keep_building_indexes)]
        try:
            for writer in [pool.submit(job, random.Random(f"{seed}/{number}")) for number, job in enumerate(jobs)]:
                changes.update(writer.result())
        finally:
            bank.writers_done.set()
        for checker in checkers:
            checker.result()

    for account in bank.audit():
        assert account["balance"] == OPENING_BALANCE + changes[account["_id"], "balance"]
        assert account["visits"] == changes[account["_id"], "visits"]


def test_a_unique_index_build_and_a_duplicate_never_both_succeed(db, seed):
    generator = random.Random(seed)
    count = 2000
    db.c.insert_many({"key": key} for key in range(count))

    def succeeds(action, *arguments, **options):
        try:
            action(*arguments, **options)
        except OperationFailure as error:
            if error.code != 11000:
                raise
            return False
        return True

    with ThreadPoolExecutor(1) as pool:
        for _ in range(10):
            build = pool.submit(succeeds, db.c.create_index, "key", unique=True)
            for _ in range(generator.randrange(10)):
                db.c.insert_one({"key": generator.random(), "extra": True})
            duplicated = succeeds(db.c.insert_one, {"key": generator.randrange(count), "extra": True})
            assert build.result() != duplicated
            db.c.drop_indexes()
            db.c.delete_many({"extra": True})


def test_racing_upserts_make_one_document_and_lose_no_increment(db):
    db.create_collection("c")

    def upsert_each(_):
        for key in range(100):
            db.c.update_one({"_id": key}, {"$inc": {"n": 1}}, upsert=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(upsert_each, range(4)))
    assert [document["n"] for document in db.c.find()] == [4] * 100


def test_racing_upserts_for_a_lease_give_one_winner_and_11000_for_the_rest(db):
    def contend(lease):
        try:
            db.c.find_one_and_update({"_id": lease, "held": False}, {"$set": {"held": True}}, upsert=True)
        except OperationFailure as error:
            return error.code
        return 0

    with ThreadPoolExecutor(8) as pool:
        for lease in range(50):
            assert sorted(pool.map(contend, [lease] * 8)) == [0, *[11000] * 7]
