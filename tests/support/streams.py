"""Reading change streams with a deadline, where the driver would wait for ever."""

from pymongo.change_stream import ChangeStream

from support.waiting import wait_until
from support.wire import Document


def take(stream: ChangeStream[Document], count: int = 1) -> list[Document]:
    return [wait_until(stream.try_next, "an event arrives") for _ in range(count)]


def changed_ids(events: list[Document]) -> list[object]:
    return [event["documentKey"]["_id"] for event in events]
