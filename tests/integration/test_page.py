"""The dashboard's page, in Chromium."""

import contextlib
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.dashboard import HTTP, MARKUP, Site, announce, answer_to, message
from support.login import PASSWORD, create_user, logged_in
from support.replica_set import ReplicaSet, reserve_port
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.mayfly_only

VIEWS = ["Overview", "Messages", "Topics", "Status", "Flow", "Consumers", "Data"]
MARKUP_SHOWN = "<img src=x"
expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # It resolves no name, and so reaches nothing but the test's server.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def open_page(browser):
    faults = []
    with contextlib.ExitStack() as stack:

        def open_at(url, **options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            page.goto(url)
            return page

        yield open_at
    assert faults == []


@contextlib.contextmanager
def traffic(target):
    """A consumer that answers all but one topic, and somebody who keeps asking."""
    done = threading.Event()

    def run(db):
        announce(db, MARKUP)
        with db.msg.watch(
            [{"$match": {"operationType": "insert", "fullDocument.in_answer_to": None}}], max_await_time_ms=50
        ) as stream:
            while not done.wait(0.2):
                db.msg.insert_many(
                    [message(MARKUP, msg=MARKUP), message("orders", exclusive=True), message("lost", seconds=0.1)]
                )
                while event := stream.try_next():
                    if (request := event["fullDocument"])["topic"] != "lost":
                        db.msg.insert_one(
                            answer_to(request, MARKUP, msg="done", map_value={"jvm.threads.active": 4321})
                        )

    with target.client(appName="worker") as client:
        thread = threading.Thread(target=run, args=[client.bus])
        thread.start()
        try:
            yield client.bus
        finally:
            done.set()
            thread.join()


@pytest.fixture(scope="module")
def server(running):
    with running(*HTTP, "--slowms", "0") as server, traffic(server):
        yield server


@pytest.fixture
def visit(open_page, server):
    pages = []

    def open_view(title):
        pages.append(open_page(f"{Site(server).url}#{title.lower()}"))
        return pages[-1]

    yield open_view
    for page in pages:
        expect(page.locator("main img")).to_have_count(0)
        assert "Mayfly" in page.title()


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


def row(place, text):
    return place.locator("tbody tr", has_text=text).first


def test_overview(visit):
    page = visit("Overview")
    expect(section(page, "Throughput")).to_contain_text(re.compile(r"[1-9]\d* a second"))
    expect(section(page, "Latency")).to_contain_text(re.compile(r"\d (µs|ms)"))
    expect(section(page, "Memory")).to_contain_text("of the limit")
    expect(row(section(page, "Members"), "(this one)")).to_contain_text("primary")
    expect(row(section(page, "Slow operations"), "worker")).to_be_visible()
    assert page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets[1].data.at(-1).x") > 0


def test_messages(visit):
    page = visit("Messages")
    expect(page.locator("tbody tr", has_text="orders").filter(has_text="answered").first).to_contain_text(
        re.compile(r"exclusive.*done.*s$", re.S)
    )
    page.get_by_label("State").select_option("timed out")
    expect(page.locator("tbody tr:not(.alarm)")).to_have_count(0)
    expect(page.locator("tr.alarm").first).to_contain_text("lost")
    page.get_by_label("Filter").fill("onerror")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    page.get_by_label("State").select_option("any")
    expect(row(page, MARKUP_SHOWN)).to_be_visible()
    page.get_by_label("Show").select_option("bus.msg")
    expect(row(page, "insert")).to_contain_text("_id")


def test_topics(visit):
    page = visit("Topics")
    totals = section(page, "Totals and round trips")
    expect(row(totals, MARKUP_SHOWN)).to_contain_text(re.compile(r"0%.*s$"))
    expect(row(section(page, "Round trips in the last minute"), MARKUP_SHOWN)).to_be_visible()
    page.get_by_label("By", exact=True).select_option("sender")
    expect(row(totals, "asker")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    assert download.value.path().read_text(encoding="utf-8-sig").startswith("sender,start,messages")


def test_status(visit, client):
    page = visit("Status")
    expect(row(page, MARKUP_SHOWN)).to_contain_text("Standard")

    def ask():
        page.get_by_role("button", name="Ask for their status").click()
        expect(page.get_by_text("answered at")).to_be_visible()
        return page.get_by_text("1 answered at").is_visible()

    wait_until(ask, "it answers in time")
    expect(row(page, MARKUP_SHOWN)).to_contain_text("4,321")
    announce(client.bus, "odd one", "MultiCollectionMessaging")
    expect(page.get_by_text("use different layouts")).to_be_visible()


def test_flow(visit):
    page = visit("Flow")
    expect(page.locator("svg text", has_text=MARKUP_SHOWN)).to_be_visible()
    for leg in ("message", "answer", "timeout"):
        expect(page.locator(f"circle.{leg}").first).to_be_attached()
    expect(page.locator("circle.timeout").first).to_have_css("fill", "rgb(190, 47, 54)")


def test_consumers_are_paused_and_resumed_by_keyboard(visit):
    page = visit("Consumers")
    streams = section(page, "Streams")
    streams.get_by_role("button", name="Pause worker").press("Enter")
    expect(row(streams, "worker")).to_contain_text("paused")
    expect(row(section(page, "Pauses"), "worker")).to_contain_text("bus.msg")
    page.wait_for_function("() => Chart.getChart(document.querySelector('canvas')).data.datasets[0].data.at(-1).y > 0")
    page.keyboard.press("Enter")
    expect(row(streams, "worker")).to_contain_text("active")


def test_data(visit):
    page = visit("Data")
    page.get_by_role("button", name="bus.msg_participants").click()
    expect(page.get_by_label("Result")).to_contain_text(MARKUP_SHOWN)
    query = page.get_by_role("textbox", name="Query")
    for text, expected in [
        ("{_id: 1}", "double quotes"),
        ('[{"$out": "x"}]', "does not run $out"),
        ('{"_id": 1}', "0 shown"),
    ]:
        query.fill(text)
        query.press("Control+Enter")
        expect(section(page, "Query")).to_contain_text(expected)
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_label("Result")).to_contain_text("winningPlan")


def test_an_empty_server_in_the_dark_by_keyboard(open_page, running):
    with running(*HTTP) as server:
        page = open_page(Site(server).url, color_scheme="dark")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        for title in VIEWS:
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            expect(page).to_have_title(re.compile(f"^{title}"))
            expect(page.locator(".empty:visible", has_not_text="Loading").first).to_be_visible()
        page.get_by_role("button", name="Light").press("Enter")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_every_view_carries_on_through_a_failover(open_page, binary, tmp_path, request):
    with ReplicaSet(binary, tmp_path, *HTTP) as members, members.client() as client:
        victim, survivor = members.primary(), members.secondaries()[0]
        client.bus.msg.insert_one(message("before"))
        announce(client.bus, "before")
        lost, page = open_page(f"{Site(victim).url}#messages"), open_page(f"{Site(survivor).url}#messages")
        for each in (lost, page):
            expect(row(each, "before")).to_be_visible()
        # It comes back where the page looks for it.
        port = Site(victim).port
        victim.flags[-1] = str(port)
        victim.kill()
        reservation = reserve_port(port)
        request.addfinalizer(reservation.close)
        expect(lost.get_by_role("alert")).to_be_visible()
        client.bus.msg.insert_one(message("after"))
        expect(row(page, "after")).to_be_visible()
        with client.bus.msg.watch():
            shown = [f"{victim.host}down", "after", "after", "before", "asker", "bus.msg", "bus.msg_participants"]
            for title, text in zip(VIEWS, shown, strict=True):
                page.get_by_role("link", name=title).click()
                expect(page.locator("main")).to_contain_text(text)
        victim.start()
        expect(row(lost, "after")).to_be_visible()
        expect(lost.get_by_role("alert")).to_be_hidden()


def test_a_reader_logs_in_and_is_told_what_it_may_not_see(open_page, running):
    with running(*HTTP, "--auth") as server:
        with server.connect() as connection:
            create_user(connection, "root", ["root"])
        with logged_in(server, "root") as root:
            create_user(root, "reader", ["read@bus"])
            root.command("bus", {"insert": "msg", "documents": [message("orders")]})
        page = open_page(Site(server).url, http_credentials={"username": "reader", "password": PASSWORD})
        expect(page.get_by_text("needs the privilege serverStatus")).to_be_visible()
        page.get_by_role("link", name="Messages").click()
        expect(row(page, "orders")).to_be_visible()


def test_the_demonstration_has_something_to_show(open_page, binary):
    command = [sys.executable, Path(__file__).parents[2] / "examples/sample_traffic.py", "--mayfly", binary]
    with subprocess.Popen(
        [*command, "--http-port", "0", "--seconds", "120"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            page = open_page(demo.stdout.readline().split()[1] + "#messages")
            expect(row(page, "answered")).to_contain_text("done")
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
