"""Filling a server's memory, and reading what its process holds."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, OperationFailure

from support.errors import succeeded
from support.server import Server
from support.wire import Document

MEGABYTE = 1 << 20
PAYLOAD = "x" * 20 * 1024
OVERLOAD_LABELS = ["SystemOverloadedError", "RetryableError"]


def flood(queue: Collection[Document], batch_sizes: list[int], most: int = 30_000) -> set[int]:
    """One producer for each batch size inserts until it is refused. Returns the ids that were acknowledged."""
    numbers = itertools.count(queue.estimated_document_count() + most)

    def produce(batch_size: int) -> list[int]:
        acknowledged: list[int] = []
        while len(acknowledged) < most:
            batch = [next(numbers) for _ in range(batch_size)]
            try:
                queue.insert_many({"_id": number, "processed_by": [], "payload": PAYLOAD} for number in batch)
            except BulkWriteError as error:
                # Cut short after it was let in. Part of it is stored, so a driver must not be told to send it again.
                codes = [each["code"] for each in error.details["writeErrors"]]
                if codes != [146] or any(map(error.has_error_label, OVERLOAD_LABELS)):
                    raise
                return acknowledged + batch[: error.details["nInserted"]]
            except OperationFailure as error:
                if error.code != 146 or not all(map(error.has_error_label, OVERLOAD_LABELS)):
                    raise
                return acknowledged
            acknowledged += batch
        raise AssertionError("the server never refused")

    with ThreadPoolExecutor(len(batch_sizes)) as pool:
        return set(itertools.chain.from_iterable(pool.map(produce, batch_sizes)))


class Footprint:
    def __init__(self, server: Server) -> None:
        with server.connect() as connection:
            self._process = Path(f"/proc/{succeeded(connection.command('admin', {'serverStatus': 1}))['pid']}")
        # What a sanitizer's allocator keeps resident is not the server's doing.
        self._is_meaningful = "jemalloc" in (self._process / "maps").read_text()

    def resident(self) -> int:
        return self._read("VmRSS")

    def peak(self) -> int:
        return self._read("VmHWM")

    def _read(self, field: str) -> int:
        found = re.search(rf"{field}:\s+(\d+) kB", (self._process / "status").read_text())
        assert found
        return int(found[1]) * 1024 if self._is_meaningful else 0
