"""The benchmark's three-member rows. Exits with 1 if Mayfly misses a target. docs/performance.md has the method."""

import argparse
import contextlib
import json
import multiprocessing
import os
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pymongo import MongoClient

from support.errors import succeeded
from support.server import start_mongod
from support.waiting import wait_until
from support.wire import Connection, Document, body_section, op_msg

KILLS = 10
STARTS = 5
MESSAGES = 2000
OTHER_STREAMS = 1000
LOAD_PROCESSES = 4
LOAD_CONNECTIONS = 8


class Cluster:
    """`mayfly cluster` with default settings."""

    def __init__(self, binary: Path) -> None:
        launched = time.perf_counter()
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [binary, "cluster", "--json"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )
        self.state = self._read()
        self.ready_seconds = time.perf_counter() - launched

    def send(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)
        self.state = self._read()

    def close(self) -> None:
        self._process.communicate()

    def ports(self, state: str) -> list[int]:
        return [int(each["host"].rpartition(":")[2]) for each in self.state["members"] if each["state"] == state]

    def _read(self) -> Document:
        assert self._process.stdout
        return succeeded(json.loads(self._process.stdout.readline()))


@contextlib.contextmanager
def mongod_primary(binary: Path) -> Iterator[int]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, contextlib.ExitStack() as stack:
        servers = []
        for _ in range(3):
            servers.append(start_mongod(binary, Path(tempfile.mkdtemp(dir=folder)), ["--replSet", "bench"]))
            stack.callback(servers[-1].kill)
        members = [
            {"_id": n, "host": f"127.0.0.1:{each.port}", "priority": int(n == 0)} for n, each in enumerate(servers)
        ]
        with servers[0].connect() as connection:
            if connection.command("admin", {"buildInfo": 1})["debug"]:
                raise SystemExit("this mongod reports debug: true; set MONGOD to a release build")
            succeeded(connection.command("admin", {"replSetInitiate": {"_id": "bench", "members": members}}))
            write = {"insert": "first", "documents": [{}], "writeConcern": {"w": 3}}
            wait_until(lambda: connection.command("bench", write)["ok"], "mongod's set takes writes")
        yield servers[0].port


def open_stream(connection: Connection, recipient: str) -> Document:
    """Returns the getMore that waits on it."""
    pipeline = [{"$changeStream": {}}, {"$match": {"fullDocument.recipient": recipient}}]
    reply = succeeded(connection.command("bench", {"aggregate": "messages", "pipeline": pipeline, "cursor": {}}))
    return {"getMore": reply["cursor"]["id"], "collection": "messages", "maxTimeMS": 600_000}


def delivery_millis(port: int, other_streams: int, messages: int) -> list[float]:
    with contextlib.ExitStack() as stack:
        writer, watcher, *others = (stack.enter_context(Connection(port)) for _ in range(2 + other_streams))
        succeeded(writer.command("bench", {"insert": "messages", "documents": [{}]}))
        for number, other in enumerate(others):
            other.start("bench", open_stream(other, f"other-{number}"))
        get_more = open_stream(watcher, "me")
        insert = {
            "insert": "messages",
            "documents": [{"recipient": "me", "sender": "you", "topic": "bench", "processed_by": []}],
            "writeConcern": {"w": "majority"},
        }
        request = op_msg(body_section({**insert, "$db": "bench"}))
        samples = []
        for _ in range(messages):
            watcher.start("bench", get_more)
            # Lets the watcher park.
            time.sleep(0.001)
            sent = time.perf_counter()
            writer.send(request)
            event = watcher.receive()
            samples.append((time.perf_counter() - sent) * 1000)
            assert len(event.document["cursor"]["nextBatch"]) == 1, event.document
            succeeded(writer.receive().document)
        return samples[messages // 10 :]


def delivery_figures(port: int, crowded_messages: int) -> tuple[float, float, float]:
    quiet = delivery_millis(port, 0, MESSAGES)
    crowded = delivery_millis(port, OTHER_STREAMS, crowded_messages)
    return statistics.median(quiet), statistics.quantiles(quiet, n=100)[-1], statistics.median(crowded)


def millis_from_kill(cluster: Cluster, until: Callable[[], object]) -> float:
    primary = next(n for n, each in enumerate(cluster.state["members"]) if each["state"] == "primary")
    killed = time.perf_counter()
    os.kill(cluster.state["members"][primary]["pid"], signal.SIGKILL)
    until()
    elapsed = (time.perf_counter() - killed) * 1000
    cluster.send(f"restart {primary}")
    cluster.send("wait")
    return elapsed


def election_millis(cluster: Cluster) -> float:
    with contextlib.ExitStack() as stack:
        survivors = [stack.enter_context(Connection(port)) for port in cluster.ports("secondary")]

        def await_primary() -> None:
            while not any(each.command("admin", {"hello": 1})["isWritablePrimary"] for each in survivors):
                time.sleep(0.001)

        return millis_from_kill(cluster, await_primary)


def write_gap_millis(cluster: Cluster) -> float:
    client: MongoClient[Document]
    with MongoClient(cluster.state["uri"]) as client:
        client.bench.gaps.insert_one({})
        wait_until(lambda: len(client.secondaries) == 2, "the driver knows every member")
        return millis_from_kill(cluster, lambda: client.bench.gaps.insert_one({}))


def compare(mayfly: Path, mongod: Path | None) -> bool:
    starts = []
    for _ in range(STARTS):
        with contextlib.closing(Cluster(mayfly)) as cluster:
            starts.append(cluster.ready_seconds * 1000)
    with contextlib.closing(Cluster(mayfly)) as cluster:
        median, tail, crowded = delivery_figures(cluster.ports("primary")[0], MESSAGES)
        elections = [election_millis(cluster) for _ in range(KILLS)]
        gaps = [write_gap_millis(cluster) for _ in range(KILLS)]
    theirs: tuple[float | None, ...] = (None, None, None)
    if mongod:
        with mongod_primary(mongod) as port:
            theirs = delivery_figures(port, MESSAGES // 10)

    rows = [
        ("Insert to event, median", median, theirs[0], "3x" if theirs[0] else "", median * 3 <= (theirs[0] or 1e9)),
        ("Insert to event, 99th percentile", tail, theirs[1], "", True),
        (
            f"Insert to event beside {OTHER_STREAMS:,} streams",
            crowded,
            theirs[2],
            "1.5x its own",
            crowded < 1.5 * median,
        ),
        (f"Set ready, slowest of {STARTS}", max(starts), None, "1 s", max(starts) <= 1000),
        (f"New primary after SIGKILL, slowest of {KILLS}", max(elections), None, "0.5 s", max(elections) <= 500),
        (f"PyMongo writes again, slowest of {KILLS}", max(gaps), None, "1.1 s", max(gaps) <= 1100),
    ]
    print("| Three members | Mayfly | mongod | Ratio | Target |\n|---|--:|--:|--:|---|")
    for title, ours, other, target, is_met in rows:
        comparison = f"{other:.2f} ms | {other / ours:.1f}x" if other else " | "
        verdict = f"{target} {'met' if is_met else 'MISSED'}" if target else ""
        print(f"| {title} | {ours:.{2 if ours < 10 else 0}f} ms | {comparison} | {verdict} |")
    return all(is_met for *_, is_met in rows)


def generate_load(port: int, number: int, until: float) -> int:
    """Returns how many documents it has inserted."""
    name = f"load-{number}"
    batch = [{"n": n, "tags": [n, -n], "text": "x" * 200} for n in range(500)]
    commands: list[Document] = [
        {"createIndexes": name, "indexes": [{"key": {"tags": 1}, "name": "tags"}]},
        *[{"insert": name, "documents": batch, "writeConcern": {"w": w}} for w in (1, 1, 1, "majority")],
        {"update": name, "updates": [{"q": {"tags": {"$gt": 400}}, "u": {"$inc": {"n": 1}}, "multi": True}]},
        {"aggregate": name, "pipeline": [{"$group": {"_id": "$n", "all": {"$sum": 1}}}, {"$count": "n"}], "cursor": {}},
        {"delete": name, "deletes": [{"q": {}, "limit": 0}]},
    ]
    requests = [op_msg(body_section({**command, "$db": "bench"})) for command in commands]
    inserted = 0
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(Connection(port)) for _ in range(LOAD_CONNECTIONS)]
        while time.monotonic() < until:
            for command, request in zip(commands, requests, strict=True):
                for connection in connections:
                    connection.send(request)
                for connection in connections:
                    reply = succeeded(connection.receive().document)
                    assert "writeConcernError" not in reply, reply
                    inserted += reply["n"] if "insert" in command else 0
    return inserted


def endure(mayfly: Path, seconds: int) -> bool:
    with contextlib.closing(Cluster(mayfly)) as cluster, multiprocessing.Pool(LOAD_PROCESSES) as pool:
        port = cluster.ports("primary")[0]

        def terms() -> list[int]:
            with contextlib.ExitStack() as stack:
                members = [stack.enter_context(Connection(each)) for each in [port, *cluster.ports("secondary")]]
                return [each.command("admin", {"replSetGetStatus": 1})["term"] for each in members]

        before = terms()
        counts = pool.starmap(generate_load, [(port, n, time.monotonic() + seconds) for n in range(LOAD_PROCESSES)])
        elections = max(terms()) - max(before)
    print(f"{elections} elections in {seconds} s of full load: {sum(counts):,} documents inserted and deleted")
    return elections == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mayfly", type=Path, default="build/mayfly")
    parser.add_argument("--mongod", help="without it, Mayfly is measured alone")
    parser.add_argument("--endure", type=int, metavar="SECONDS", help="instead, count the elections under full load")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if options.endure:
        return 0 if endure(options.mayfly, options.endure) else 1
    mongod = Path(shutil.which(options.mongod) or options.mongod).resolve() if options.mongod else None
    return 0 if compare(options.mayfly, mongod) else 1


if __name__ == "__main__":
    sys.exit(main())
