"""Starts Mayfly with its dashboard, and a small shop whose services talk as Morphium's clients do."""

import argparse
import contextlib
import random
import re
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta

from bson import ObjectId
from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import DuplicateKeyError

from scratch import Document

STATUS = "morphium.status_info"
# Each topic's sender, and the seconds that an answer takes.
TOPICS = {"orders.place": ("shop", 0.03), "payments.charge": ("checkout", 0.12), "stock.check": ("shop", 0.008)}
WORKERS = {
    "orders-1": "orders.place",
    "orders-2": "orders.place",
    "billing": "payments.charge",
    "warehouse": "stock.check",
}


def in_seconds(seconds: int) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)


def send(db: Database[Document], sender: str, topic: str, **fields: object) -> None:
    db.msg.insert_one({"sender": sender, "topic": topic, "processed_by": [], "delete_at": in_seconds(5), **fields})


def announce(db: Database[Document], name: str) -> None:
    about = {"implementation": "StandardMessaging", "hostname": "localhost", "last_seen": int(time.time() * 1000)}
    db.msg_participants.replace_one({"_id": name}, about, upsert=True)


def handle(db: Database[Document], name: str, request: Document) -> None:
    reply = {"in_answer_to": request["_id"], "recipients": [request["sender"]]}
    if request["topic"] == STATUS:
        return send(db, name, STATUS, map_value={"jvm.threads.active": threading.active_count()}, **reply)
    with contextlib.suppress(DuplicateKeyError):
        db.msg_lck.insert_one({"_id": request["_id"], "lock_id": name, "delete_at": in_seconds(10)})
        if db.msg.update_one(
            {"_id": request["_id"], "processed_by": []}, {"$push": {"processed_by": name}}
        ).modified_count:
            time.sleep(TOPICS[request["topic"]][1] * random.lognormvariate(0, 0.4))
            send(db, name, request["topic"], msg="done", **reply)
        db.msg_lck.delete_one({"_id": request["_id"]})
    return None


def work(uri: str, name: str, done: threading.Event) -> None:
    client: MongoClient[Document]
    with MongoClient(uri, appName=name) as client:
        db: Database[Document] = client.shop
        wanted = {"fullDocument.topic": {"$in": [WORKERS[name], STATUS]}, "fullDocument.in_answer_to": None}
        with db.msg.watch([{"$match": wanted}], max_await_time_ms=200) as stream:
            announced = 0.0
            while not done.is_set():
                if time.monotonic() > announced + 30:
                    announce(db, name)
                    announced = time.monotonic()
                if event := stream.try_next():
                    handle(db, name, event["fullDocument"])


def trade(db: Database[Document], seconds: float) -> None:
    for collection in (db.msg, db.msg_lck):
        collection.create_index("delete_at", expireAfterSeconds=0)
    # After the collection exists: a registration with neither that nor a subscriber is removed.
    db.command("registerMessagingCollection", "msg", lockCollection="msg_lck")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        topic = random.choice(list(TOPICS))
        send(db, TOPICS[topic][0], topic, msg=f"order {str(ObjectId())[-5:]}", exclusive=True)
        # Nobody serves this one, so that there are timeouts to see.
        if random.random() < 0.08:
            send(db, "checkout", "mail.send", msg="receipt", recipients=["mailer"], delete_at=in_seconds(1))
        time.sleep(random.expovariate(8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mayfly", default="build/mayfly")
    parser.add_argument("--http-port", default="8080")
    parser.add_argument("--seconds", type=float, default=1800)
    options = parser.parse_args()
    command = [options.mayfly, "--port", "0", "--http-port", options.http_port, "--quiet", "--exit-with-parent"]
    done = threading.Event()
    # In a session of its own, so that Ctrl+C stops the services first.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as server:
        log = ""
        for line in server.stdout or []:
            log += line
            if "mongodb://" in line:
                break
        else:
            raise SystemExit(log)
        page, uri = re.findall(r"(?:http|mongodb)://\S+", log)
        print(f"Open {page} in a browser. Ctrl+C ends the demonstration.", flush=True)
        workers = [threading.Thread(target=work, args=(uri, name, done)) for name in WORKERS]
        client: MongoClient[Document]
        with MongoClient(uri) as client, contextlib.suppress(KeyboardInterrupt):
            for worker in workers:
                worker.start()
            trade(client.shop, options.seconds)
        done.set()
        for worker in workers:
            worker.join()
        server.terminate()


if __name__ == "__main__":
    main()
