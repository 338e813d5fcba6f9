"""Assertions on error codes, which are compared where messages are not."""

import contextlib
from collections.abc import Iterator

import pytest
from pymongo.errors import OperationFailure

from support.wire import Document


@contextlib.contextmanager
def fails_with(code: int) -> Iterator[pytest.ExceptionInfo[OperationFailure]]:
    with pytest.raises(OperationFailure) as caught:
        yield caught
    assert caught.value.code == code, caught.value.details


def code_of(reply: Document) -> int:
    """The code of a raw reply or of its first write error; 0 for success."""
    failure = reply["writeErrors"][0] if "writeErrors" in reply else reply
    return int(failure.get("code", 0))


def succeeded(reply: Document) -> Document:
    assert (reply["ok"], code_of(reply)) == (1, 0), reply
    return reply
