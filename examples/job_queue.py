"""A job queue: one producer, and competing workers that sleep on a change stream.

Start Mayfly with `make run`, then: python examples/job_queue.py --jobs 10000 --workers 4
"""

import argparse
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pymongo import MongoClient
from pymongo.collection import Collection

Job = dict[str, Any]
BATCH = 100


def produce(jobs: Collection[Job], count: int) -> None:
    for first in range(0, count, BATCH):
        jobs.insert_many({"_id": number, "state": "ready"} for number in range(first, min(first + BATCH, count)))


def claim(jobs: Collection[Job], worker: int) -> Job | None:
    """Atomic, so of all the workers that an event wakes, only one gets the job."""
    return jobs.find_one_and_update({"state": "ready"}, {"$set": {"state": "running", "worker": worker}})


def work(jobs: Collection[Job], worker: int, closed: threading.Event) -> list[int]:
    """Handles jobs until the queue is closed and empty, and returns their ids."""
    handled = []
    # Watching starts before the first claim, so no job can arrive unnoticed in between.
    with jobs.watch([{"$match": {"operationType": "insert"}}], max_await_time_ms=200) as arrivals:
        while True:
            last_round = closed.is_set()
            while job := claim(jobs, worker):
                handled.append(job["_id"])
                jobs.update_one({"_id": job["_id"]}, {"$set": {"state": "done"}})
            if last_round:
                return handled
            while arrivals.try_next() is None and not closed.is_set():
                pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uri", default="mongodb://127.0.0.1:27017/")
    parser.add_argument("--database", default="job_queue_example", help="its `jobs` collection is replaced")
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=4)
    options = parser.parse_args()

    with MongoClient[Job](options.uri) as client, ThreadPoolExecutor(options.workers) as pool:
        jobs = client[options.database].jobs
        jobs.drop()
        jobs.create_index("state")
        closed = threading.Event()
        workers = [pool.submit(work, jobs, worker, closed) for worker in range(options.workers)]
        try:
            produce(jobs, options.jobs)
        finally:
            closed.set()
        shares = [worker.result() for worker in workers]

    if Counter(job for share in shares for job in share) != Counter(range(options.jobs)):
        raise SystemExit("some jobs were lost or handled twice")
    print(f"{options.jobs} jobs, each handled once; by worker: {[len(share) for share in shares]}")


if __name__ == "__main__":
    main()
