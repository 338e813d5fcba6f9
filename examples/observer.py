"""An observer that follows a queue's traffic and consumes nothing: it takes no lock and leaves no mark."""

from collections import Counter

from pymongo.database import Database

from scratch import Document, scratch_database

STEPS = {"insert": "sent", "update": "processed", "delete": "removed"}


def make_traffic(db: Database[Document]) -> None:
    db.msg.insert_many({"topic": topic, "processed_by": []} for topic in ["orders", "orders", "mail"])
    db.msg.update_many({"topic": "orders"}, {"$addToSet": {"processed_by": "worker"}})
    db.msg.delete_one({"topic": "orders"})


def main() -> None:
    with scratch_database("observer", __doc__, "msg") as db:
        # A pre-image tells the topic of a message that is gone.
        db.command("collMod", "msg", changeStreamPreAndPostImages={"enabled": True})
        topic = {"$ifNull": ["$fullDocument.topic", "$fullDocumentBeforeChange.topic"]}
        pipeline = [{"$project": {"operationType": 1, "topic": topic}}]
        with db.msg.watch(pipeline, full_document_before_change="whenAvailable") as stream:
            make_traffic(db)
            events = [next(stream) for _ in range(6)]
        for (name, step), count in Counter((each["topic"], STEPS[each["operationType"]]) for each in events).items():
            print(f"{name}: {count} {step}")
        print(f"{db.msg.count_documents({'processed_by': []})} still waiting")


if __name__ == "__main__":
    main()
