"""Request and answer with exclusive messages: every worker hears each request, and the one that locks it answers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from pymongo.database import Database
from pymongo.errors import DuplicateKeyError

from scratch import Document, scratch_database

REQUESTS = 50
WORKERS = 3


def in_seconds(seconds: int) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)


def answer(db: Database[Document], request: Document, worker: str) -> None:
    try:
        # If this worker dies, the lock expires and `lock_released` wakes the others.
        db.msg_lck.insert_one({"_id": request["_id"], "lock_id": worker, "delete_at": in_seconds(10)})
    except DuplicateKeyError:
        return
    # A rival may have finished, and released its lock, since the request was read.
    if db.msg.find_one({"_id": request["_id"], "processed_by": []}):
        reply = {"in_answer_to": request["_id"], "value": request["value"] ** 2, "delete_at": in_seconds(30)}
        db.msg.insert_one(reply)
        db.msg.update_one({"_id": request["_id"]}, {"$addToSet": {"processed_by": worker}})
    db.msg_lck.delete_one({"_id": request["_id"], "lock_id": worker})


def serve(db: Database[Document], worker: str, done: threading.Event) -> None:
    db.command("registerMessagingCollection", "msg", lockCollection="msg_lck", senderId=worker)
    news = {"$or": [{"fullDocument.topic": "square"}, {"operationType": "lock_released"}]}
    # Watching starts before the first look, so no request can arrive unnoticed in between.
    with db.msg.watch([{"$match": news}], max_await_time_ms=100) as stream:
        for request in db.msg.find({"topic": "square", "processed_by": []}):
            answer(db, request, worker)
        while not done.is_set():
            event = stream.try_next()
            if event and (waiting := db.msg.find_one({**event["documentKey"], "processed_by": []})):
                answer(db, waiting, worker)
    db.command("unregisterMessagingSubscriber", "msg", senderId=worker)


def ask(db: Database[Document], number: int) -> int:
    with db.msg.watch([{"$match": {"fullDocument.in_answer_to": number}}]) as answers:
        db.msg.insert_one(
            {"_id": number, "topic": "square", "value": number, "processed_by": [], "delete_at": in_seconds(30)}
        )
        return int(next(answers)["fullDocument"]["value"])


def main() -> None:
    with scratch_database("request_answer", __doc__, "msg", "msg_lck") as db, ThreadPoolExecutor(WORKERS) as pool:
        for collection in (db.msg, db.msg_lck):
            collection.create_index("delete_at", expireAfterSeconds=0)
        done = threading.Event()
        workers = [pool.submit(serve, db, f"worker{number}", done) for number in range(WORKERS)]
        try:
            total = sum(ask(db, number) for number in range(REQUESTS))
        finally:
            done.set()
        for worker in workers:
            worker.result()
        answers = db.msg.count_documents({"in_answer_to": {"$exists": True}})
    print(f"{REQUESTS} requests got {answers} answers, which add up to {total}")


if __name__ == "__main__":
    main()
