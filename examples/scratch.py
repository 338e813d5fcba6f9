"""What the examples share: a database of their own, named on the command line."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database

Document = dict[str, Any]


@contextlib.contextmanager
def scratch_database(name: str, description: str | None, *collections: str) -> Iterator[Database[Document]]:
    """With `collections` made anew, and `name` as the client's appName."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--uri", default="mongodb://127.0.0.1:27017/")
    parser.add_argument("--database", default=f"{name}_example", help=f"these are replaced: {', '.join(collections)}")
    options = parser.parse_args()
    with MongoClient[Document](options.uri, appName=name, tz_aware=True) as client:
        database = client[options.database]
        for collection in collections:
            database.drop_collection(collection)
            database.create_collection(collection)
        yield database
