"""A server's HTTP port, and messages as Morphium writes them."""

import base64
import contextlib
import http.client
import json
import re
import socket
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from bson import ObjectId
from pymongo.database import Database

from support.replica_set import Member
from support.server import ServerProcess
from support.wire import Document

HTTP = ["--http-port", "0"]
MARKUP = '<img src=x onerror="document.title=1">\\"\n=1+1'


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        assert self.status == 200, self.text
        return json.loads(self.text)


class Site:
    def __init__(self, server: ServerProcess | Member, login: str = "") -> None:
        found = re.search(r"The dashboard is at (https?://127.0.0.1:(\d+)/)", server.log)
        assert found, server.log
        self.url, self.port = found[1], int(found[2])
        self._tls = server.tls
        self._headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}

    def request(self, path: str, body: object = None, headers: dict[str, str] | None = None, **query: str) -> Response:
        """With a body, it posts."""
        connection = (
            http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self._tls)
            if self._tls
            else http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        )
        with contextlib.closing(connection):
            sent = {"Content-Type": "application/json", **self._headers, **(headers or {})}
            payload = None if body is None else json.dumps(body)
            connection.request("GET" if body is None else "POST", f"{path}?{urlencode(query)}", payload, sent)
            reply = connection.getresponse()
            return Response(reply.status, reply.headers, reply.read().decode())

    def metrics(self) -> dict[str, float]:
        lines = (line.rpartition(" ") for line in self.request("/metrics").text.split("\n"))
        return {name.removeprefix("mayfly_"): float(value) for name, _, value in lines if name.startswith("mayfly_")}

    @contextlib.contextmanager
    def feed(self, **query: str) -> Iterator[Iterator[Document]]:
        """Gives the WebSocket's messages, until it ends."""
        headers = {"Host": "localhost", "Upgrade": "websocket", "Connection": "Upgrade", **self._headers}
        headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode()}
        lines = [f"GET /api/feed?{urlencode(query)} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection = self._tls.wrap_socket(plain, server_hostname="127.0.0.1") if self._tls else plain
        with connection, connection.makefile("rb") as reader:
            connection.sendall("\r\n".join([*lines, "", ""]).encode())
            assert b" 101 " in reader.readline()
            http.client.parse_headers(reader)

            def messages() -> Iterator[Document]:
                while head := reader.read(2):
                    size = head[1]
                    if size > 125:
                        (size,) = (
                            struct.unpack(">H", reader.read(2)) if size == 126 else struct.unpack(">Q", reader.read(8))
                        )
                    yield json.loads(reader.read(size))

            yield messages()


def message(topic: str, sender: str = "asker", seconds: float = 600, **fields: object) -> Document:
    expiry = datetime.now(UTC) + timedelta(seconds=seconds)
    common: Document = {
        "processed_by": [],
        "recipients": None,
        "in_answer_to": None,
        "exclusive": False,
        "delete_at": expiry,
    }
    return {
        "_id": ObjectId(),
        "topic": topic,
        "sender": sender,
        "timestamp": int(time.time() * 1000),
        **common,
        **fields,
    }


def answer_to(request: Document, sender: str = "answerer", **fields: object) -> Document:
    return message(request["topic"], sender, 600, in_answer_to=request["_id"], recipients=[request["sender"]], **fields)


def announce(db: Database[Document], name: str, layout: str = "StandardMessaging") -> None:
    about = {"implementation": layout, "hostname": "here", "last_seen": int(time.time() * 1000)}
    db.msg_participants.replace_one({"_id": name}, about, upsert=True)
