"""What a client sends, what the server is running, and what a collection holds."""

from collections.abc import Iterable

from pymongo import MongoClient, monitoring

from support.waiting import wait_until
from support.wire import Document


class CommandLog(monitoring.CommandListener):
    def __init__(self) -> None:
        self.sent: list[str] = []
        self.replies: list[Document] = []

    def started(self, event: monitoring.CommandStartedEvent) -> None:
        self.sent.append(event.command_name)

    def succeeded(self, event: monitoring.CommandSucceededEvent) -> None:
        self.replies.append(dict(event.reply))

    def failed(self, event: monitoring.CommandFailedEvent) -> None:
        self.replies.append(dict(event.failure))


def operations(client: MongoClient[Document], comment: str) -> list[Document]:
    """The running commands that carry this comment."""
    return list(client.admin.aggregate([{"$currentOp": {}}, {"$match": {"command.comment": comment}}]))


def wait_for_operations(client: MongoClient[Document], comment: str, count: int = 1) -> list[Document]:
    def running() -> list[Document]:
        found = operations(client, comment)
        return found if len(found) == count else []

    return wait_until(running, f"{count} of '{comment}' are running")


def ids(documents: Iterable[Document]) -> list[object]:
    return [document["_id"] for document in documents]


def numbered(count: int) -> list[Document]:
    return [{"_id": number} for number in range(count)]
