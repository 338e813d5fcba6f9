"""A transactional outbox. An order and its event commit together. A relay for each partition publishes the events in
order, at least once, and keeps a checkpoint; an event that fails too often goes to a dead-letter collection.
"""

import itertools
from collections import Counter
from collections.abc import Callable

from pymongo.client_session import ClientSession
from pymongo.database import Database

from scratch import Document, scratch_database

PARTITIONS = 2
ORDERS = 20
ATTEMPTS = 3


def place_order(db: Database[Document], order: int) -> None:
    def write(session: ClientSession) -> None:
        db.orders.insert_one({"_id": order}, session=session)
        db.outbox.insert_one({"_id": order, "partition": order % PARTITIONS}, session=session)

    with db.client.start_session() as session:
        session.with_transaction(write)


def watch_for(partition: int) -> list[Document]:
    return [{"$match": {"operationType": "insert", "fullDocument.partition": partition}}]


def try_to_publish(event: Document, publish: Callable[[Document], None]) -> str | None:
    """The last error, if every attempt failed."""
    failure = None
    for _ in range(ATTEMPTS):
        try:
            publish(event)
        except ConnectionError as error:
            failure = str(error)
        else:
            return None
    return failure


def settle(db: Database[Document], change: Document, failure: str | None) -> None:
    """One transaction, so an event is never both in the outbox and behind the checkpoint."""
    event = change["fullDocument"]

    def write(session: ClientSession) -> None:
        if failure:
            db.dead_letters.insert_one({**event, "error": failure}, session=session)
        db.outbox.delete_one({"_id": event["_id"]}, session=session)
        db.checkpoints.update_one({"_id": event["partition"]}, {"$set": {"token": change["_id"]}}, session=session)

    with db.client.start_session() as session:
        session.with_transaction(write)


def relay(db: Database[Document], partition: int, publish: Callable[[Document], None], count: int) -> None:
    """Goes on from the checkpoint. After error 286, open a new stream and first publish what the outbox holds."""
    checkpoint = db.checkpoints.find_one({"_id": partition}) or {}
    with db.outbox.watch(watch_for(partition), resume_after=checkpoint["token"]) as stream:
        for change in itertools.islice(stream, count):
            settle(db, change, try_to_publish(change["fullDocument"], publish))


def main() -> None:
    attempts = Counter[int]()
    published: list[int] = []

    def publish(event: Document) -> None:
        attempts[event["_id"]] += 1
        if event["_id"] == 7 or (event["_id"] % 5 == 0 and attempts[event["_id"]] == 1):
            raise ConnectionError("the other side refused it")
        published.append(event["_id"])

    with scratch_database("outbox", __doc__, "orders", "outbox", "checkpoints", "dead_letters") as db:
        for partition in range(PARTITIONS):
            with db.outbox.watch(watch_for(partition)) as stream:
                db.checkpoints.insert_one({"_id": partition, "token": stream.resume_token})
        for order in range(ORDERS):
            place_order(db, order)
        for partition in range(PARTITIONS):
            # The relay stops after three events, and another takes over.
            relay(db, partition, publish, 3)
            relay(db, partition, publish, ORDERS // PARTITIONS - 3)
        print(f"published {published}")
        print(f"dead letters {db.dead_letters.distinct('_id')}, left in the outbox {db.outbox.count_documents({})}")


if __name__ == "__main__":
    main()
