"""The limits of the HTTP port. Whoever passes one is refused or closed, and health checks are answered."""

import contextlib
import http.client
import json
import select
import socket

import pytest

from support.certificates import MEMBER_SUBJECT
from support.dashboard import HTTP, Site
from support.errors import succeeded
from support.flood import MEGABYTE, Footprint
from support.waiting import PATIENCE_SECONDS
from support.wire import trickle_until_closed

pytestmark = pytest.mark.mayfly_only

MOST_HEADER_BYTES = 16 * 1024
MOST_BODY_BYTES = 64 * 1024
POST = b"POST /api/query HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
QUERY = b'{"namespace": "db.c"}'


@pytest.fixture
def server(running):
    with running(
        *HTTP, "--setParameter", "enableTestCommands=1", "--setParameter", "httpTimeoutMillis=600000"
    ) as server:
        server.cap()
        yield server
        assert Site(server).request("/healthz").status == 200


@pytest.fixture
def send(server):
    """Opens a connection, and sends the bytes."""
    port = Site(server).port
    with contextlib.ExitStack() as stack:

        def send(data):
            peer = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_SECONDS))
            peer.sendall(data)
            return peer

        yield send


def response_on(peer):
    response = http.client.HTTPResponse(peer)
    response.begin()
    return response


def posting(body):
    return POST + b"Content-Length: %d\r\n\r\n" % len(body) + body


def with_header_of(size):
    return b"GET /healthz HTTP/1.1\r\nX: ".ljust(size - 4, b"x") + b"\r\n\r\n"


def chunked(body, trailer=b""):
    chunks = (body[at : at + 1000] for at in range(0, len(body), 1000))
    return CHUNKED + b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in chunks) + b"0\r\n" + trailer + b"\r\n"


def with_query_of_depth(levels):
    return posting(b'{"namespace": "db.c", "query": ' + b'{"a":' * (levels - 1) + b"1" + b"}" * levels)


@pytest.mark.parametrize(
    ("request_of", "within", "beyond", "status"),
    [
        (with_header_of, MOST_HEADER_BYTES, [MOST_HEADER_BYTES + 1, 8 * MEGABYTE], 431),
        (lambda size: posting(QUERY.ljust(size)), MOST_BODY_BYTES, [MOST_BODY_BYTES + 1, 8 * MEGABYTE], 413),
        (lambda size: chunked(QUERY.ljust(size)), MOST_BODY_BYTES, [MOST_BODY_BYTES + 1], 413),
        (lambda size: POST + b"Content-Length: %d\r\n\r\n" % size + QUERY, len(QUERY), [2**63], 413),
        (lambda size: chunked(QUERY, b"X: " + b"x" * size + b"\r\n"), 16_000, [MOST_HEADER_BYTES, 70_000], 431),
        (with_query_of_depth, 98, [99, 5000], 400),
    ],
    ids=["header", "body", "chunks", "announced body", "trailer", "nesting"],
)
def test_the_size_of_a_request(send, request_of, within, beyond, status):
    assert [response_on(send(request_of(size))).status for size in (*beyond, within)] == [status] * len(beyond) + [200]


def test_a_header_that_comes_in_pieces_has_the_same_limit(server, send):
    peer = send(b"GET /healthz HTTP/1.1\r\nX")
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(50):
        # By its answer, the server has read the piece before.
        assert Site(server).request("/healthz").status == 200
        peer.sendall(b": " + b"x" * 400 + b"\r\nX")
    peer.sendall(b": x\r\n\r\n")
    assert response_on(peer).status == 431


def test_requests_that_arrive_together_each_have_the_whole_limit(send):
    peer = send(with_header_of(MOST_HEADER_BYTES) * 2 + b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
    with peer.makefile("rb") as reader:
        assert reader.read().count(b"200 OK") == 3


@pytest.mark.parametrize("start", [b"GET /", POST + b"Content-Length: 60000\r\n\r\n"], ids=["header", "body"])
def test_a_request_that_is_trickled_runs_out_of_time(connection, send, start):
    succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 200}))
    trickle_until_closed(send(start))
    succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 600_000}))


def test_responses_that_are_never_read_are_bounded(server, connection, send):
    # A response shows only the start of a long string.
    text = ["x" * 10_000] * 700
    succeeded(connection.command("db", {"insert": "c", "documents": [{"_id": 1, "text": text}]}))
    responses = [response_on(send(posting(QUERY))) for _ in range(36)]
    assert Footprint(server).peak() < 256 * MEGABYTE
    with pytest.raises(http.client.IncompleteRead):
        responses[0].read()
    assert json.load(responses[-1])["documents"] == [{"_id": 1, "text": text}]


def test_a_response_that_is_not_read_runs_out_of_time(server, connection, send):
    succeeded(connection.command("db", {"insert": "c", "documents": [{"text": ["x" * 10_000] * 800}]}))
    succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 1000}))
    peer = send(posting(QUERY))
    assert response_on(peer).status == 200
    # The server's farewell is stuck behind the response, but it answers further bytes with a reset.
    trickle_until_closed(peer)
    succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 600_000}))


def test_feeds_make_room_for_a_health_check(server):
    site = Site(server)
    with contextlib.ExitStack() as stack:
        oldest, *_, newest = [stack.enter_context(site.feed(database="db")) for _ in range(256)]
        assert site.request("/healthz").status == 200
        assert all("messages" in each for each in oldest)
        assert "messages" in next(newest)


def test_dear_requests_queue_only_so_far(server, connection, send):
    def block(mode):
        blocking = {"failCommands": ["find"], "blockConnection": True, "blockTimeMS": 1000}
        succeeded(connection.command("admin", {"configureFailPoint": "failCommand", "mode": mode, "data": blocking}))

    block("alwaysOn")
    peers = [send(posting(QUERY)) for _ in range(200)]
    assert select.select(peers, [], [], PATIENCE_SECONDS)[0]
    assert [Site(server).request(path).status for path in ("/healthz", "/metrics")] == [200, 200]
    block("off")
    statuses = [response_on(peer).status for peer in peers]
    assert set(statuses) == {200, 503}
    assert statuses.count(200) >= 64


def test_the_time_of_a_routes_command(server, connection):
    def status_of(loops):
        count = 1
        for _ in range(loops):
            count = {"$reduce": {"input": "$list", "initialValue": 0, "in": {"$add": ["$$value", count]}}}
        return Site(server).request("/api/query", {"namespace": "db.c", "query": [{"$set": {"n": count}}]}).status

    succeeded(connection.command("db", {"insert": "c", "documents": [{"list": [0] * 1000}]}))
    assert [status_of(loops) for loops in (1, 5)] == [200, 503]


def test_a_tls_handshake_that_is_trickled_runs_out_of_time(running, authority):
    tls = [*authority.server_flags(authority.issue("web", MEMBER_SUBJECT)), "--tlsAllowConnectionsWithoutCertificates"]
    with running(*HTTP, *tls) as server:
        server.tls = authority.client_context()
        site = Site(server)
        with server.connect() as connection, socket.socket() as peer:
            succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 200}))
            peer.connect(("127.0.0.1", site.port))
            peer.sendall(b"\x16\x03\x01\x3f\xff")
            trickle_until_closed(peer)
            succeeded(connection.command("admin", {"setParameter": 1, "httpTimeoutMillis": 600_000}))
        assert site.request("/healthz").status == 200
