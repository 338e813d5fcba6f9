"""Logical sessions over a raw connection, for sequences that a driver would refuse or repair."""

import uuid

from bson import Binary, Int64

from support.wire import Connection, Document


class RawSession:
    def __init__(self, connection: Connection, database: str) -> None:
        self.connection = connection
        self.database = database
        self.id = {"id": Binary.from_uuid(uuid.uuid4())}

    def run(self, command: Document) -> Document:
        return self.connection.command(self.database, {**command, "lsid": self.id})

    def retryable(self, number: int, command: Document) -> Document:
        return self.run({**command, "txnNumber": Int64(number)})

    def begin(self, number: int, command: Document) -> Document:
        return self.proceed(number, {**command, "startTransaction": True})

    def proceed(self, number: int, command: Document) -> Document:
        return self.retryable(number, {**command, "autocommit": False})

    def commit(self, number: int) -> Document:
        return self._finish(number, "commitTransaction")

    def abort(self, number: int) -> Document:
        return self._finish(number, "abortTransaction")

    def end(self) -> None:
        self.connection.command("admin", {"endSessions": [self.id]})
        # mongod acts on it only when it next refreshes its sessions.
        self.connection.command("admin", {"refreshLogicalSessionCacheNow": 1})

    def _finish(self, number: int, name: str) -> Document:
        command = {name: 1, "lsid": self.id, "txnNumber": Int64(number), "autocommit": False}
        return self.connection.command("admin", command)
