"""Logging in step by step, on a connection that has no driver."""

import base64
import functools
import hashlib
import hmac
from collections.abc import Iterable
from typing import Any

from support.errors import succeeded
from support.server import Server
from support.wire import Connection, Document

PASSWORD = "correct horse"
stretch = functools.cache(hashlib.pbkdf2_hmac)


class Scram:
    """The client's side of one SCRAM-SHA-256 exchange. Its nonce is always the same, as a replay's would be."""

    def __init__(self, user: str, password: str = PASSWORD) -> None:
        self._password = password
        self._first = f"n={user.replace('=', '=3D').replace(',', '=2C')},r=0123456789"
        self.server_proof = b""

    def start(self, skips_empty_exchange: bool = True) -> Document:
        return {
            "saslStart": 1,
            "mechanism": "SCRAM-SHA-256",
            "payload": f"n,,{self._first}".encode(),
            "options": {"skipEmptyExchange": skips_empty_exchange},
        }

    def answer(self, reply: Document) -> Document:
        challenge = reply["payload"].decode()
        parts = dict(part.split("=", 1) for part in challenge.split(","))
        salted = stretch("sha256", self._password.encode(), base64.b64decode(parts["s"]), int(parts["i"]))
        key = hmac.digest(salted, b"Client Key", "sha256")
        unproven = f"c=biws,r={parts['r']}"
        signed = f"{self._first},{challenge},{unproven}".encode()
        signature = hmac.digest(hashlib.sha256(key).digest(), signed, "sha256")
        proof = base64.b64encode(bytes(a ^ b for a, b in zip(key, signature, strict=True)))
        server_key = hmac.digest(salted, b"Server Key", "sha256")
        self.server_proof = b"v=" + base64.b64encode(hmac.digest(server_key, signed, "sha256"))
        return {
            "saslContinue": 1,
            "conversationId": reply["conversationId"],
            "payload": f"{unproven},p=".encode() + proof,
        }


def try_login(connection: Connection, user: str, password: str = PASSWORD, database: str = "admin") -> Document:
    """Returns the last reply."""
    scram = Scram(user, password)
    reply = connection.command(database, scram.start())
    return connection.command(database, scram.answer(reply)) if reply["ok"] else reply


def logged_in(server: Server, user: str, password: str = PASSWORD, database: str = "admin") -> Connection:
    connection = server.connect()
    succeeded(try_login(connection, user, password, database))
    return connection


def create_user(connection: Connection, name: str, roles: Iterable[str], **fields: Any) -> None:
    """In `admin`. A role is "name@database", or a name of that database."""
    named = [{"role": role.partition("@")[0], "db": role.partition("@")[2] or "admin"} for role in roles]
    succeeded(connection.command("admin", {"createUser": name, "pwd": PASSWORD, "roles": named, **fields}))
