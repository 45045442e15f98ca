"""Limits give quick refusals, a client that leaves takes its query along, and the server outlives trouble."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

import incdb
from incdb.server.limits import LaneLimits
from tests.conftest import create_sales
from tests.processes import eventually
from tests.server.shop import NO_TOKEN, READER, refusal

SLOW = "/api/item_counts?names=true"
"""It waits for as long as the table of names is locked."""
BLOCKED = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@pytest.fixture
def named(mined, shop):
    shop.execute("CREATE TABLE products (item, name) AS VALUES ('a', 'Apple')")
    return mined("ab ab ac", names="products(item, name)")


@contextmanager
def locked(url, table):
    with psycopg.connect(url) as connection:
        connection.execute(f"LOCK TABLE {table}")
        yield


def until_blocked(shop, number):
    eventually(lambda: shop.execute(BLOCKED).fetchone() == (number,))


def test_an_answer_past_the_rows_is_refused_unless_top_cuts_it(mined, serve):
    mined("abc abc")
    client = serve(rows=3)
    assert len(client.get("/api/item_counts").json()["rows"]) == 3
    for suffix in ("", ".csv", ".xlsx"):
        status, sentence = refusal(client.get(f"/api/frequent_itemsets{suffix}"))
        assert status == 422 and "more than 3 rows" in sentence
    assert refusal(client.get("/api/frequent_itemsets?top=4"))[0] == 422
    cut = client.get("/api/frequent_itemsets?top=3").json()
    assert len(cut["rows"]) == 3 and "first 3" in cut["notes"][0]


def test_a_question_past_its_time_is_cancelled(named, url, shop, serve):
    client = serve(questions=LaneLimits(1, 4, seconds=1), lock_seconds=600)
    with locked(url, "products"):
        status, sentence = refusal(client.get(SLOW))
        assert status == 503 and "No answer came in 1 s" in sentence
        until_blocked(shop, 0)
        eventually(lambda: client.get("/api/count_of").status_code == 200)


def test_a_client_that_leaves_cancels_its_query(named, url, shop, serve):
    client = serve(questions=LaneLimits(1, 4, seconds=600), lock_seconds=600)
    with locked(url, "products"):
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as leaving:
            leaving.sendall(
                f"GET {SLOW} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {READER}\r\n\r\n".encode()
            )
            until_blocked(shop, 1)
        until_blocked(shop, 0)
        assert client.get("/api/count_of").json()["rows"] == [{"count_of": 3}]
    assert 'route="/api/item_counts",status="499"} 1' in client.get("/metrics").text


def test_a_full_lane_refuses_more_and_holds_up_no_other(named, url, shop, serve):
    client = serve(questions=LaneLimits(2, waiting=3, seconds=600), lock_seconds=600)
    with ThreadPoolExecutor(5) as threads:
        with locked(url, "products"):
            slow = [threads.submit(client.get, SLOW) for _ in range(5)]
            eventually(lambda: 'waiting{lane="questions"} 3' in client.get("/metrics").text)
            until_blocked(shop, 2)
            busy = client.get("/api/count_of")
            assert refusal(busy) == (
                503,
                "The server is busy: 3 requests wait for a connection. Try again soon.",
            )
            assert busy.headers["retry-after"] == "1"
            assert [client.get(each).status_code for each in ("/health", "/api/status")] == [200, 200]
            # Offers would wait for the names too. This one is refused before that, but by the database.
            assert "more than 100 offers" in refusal(client.get("/api/offers?kind=page&top=101"))[1]
        assert [each.result().status_code for each in slow] == [200] * 5


def test_it_says_what_is_wrong_before_and_during_an_upgrade_and_answers_after_it(named, url, shop, serve):
    client = serve(lock_seconds=0.05)
    before = client.get("/api/rules").json()["rows"]
    shop.execute("UPDATE incdb.incdb_version SET scripts = 'of another version'")
    status, sentence = refusal(client.get("/api/rules"))
    assert status == 503 and "Run `incdb upgrade`. If that is done, restart" in sentence
    with locked(url, "incdb.incdb_version"):
        status, sentence = refusal(client.get("/api/rules"))
        assert status == 503 and "locked, as during `incdb upgrade`" in sentence
    assert named.upgrade()
    assert client.get("/api/rules").json()["rows"] == before != []


def test_it_lives_through_a_restart_and_answers_on_a_standby(own_server, serve):
    postgres = own_server()
    with psycopg.connect(postgres.url, autocommit=True) as shop, incdb.connect(postgres.url) as model:
        create_sales(shop, "ab ab a")
        model.attach("sales", "basket", "item")
    client = serve(postgres.url)
    before = client.get("/api/rules").json()
    assert before["rows"]

    postgres.stop()
    postgres.start()
    assert client.get("/api/rules").json() == before

    postgres.stop()
    status, sentence = refusal(client.get("/api/rules"))
    assert status == 503 and "Cannot connect to PostgreSQL" in sentence
    status, sentence = refusal(client.get("/health", headers=NO_TOKEN))
    assert status == 503 and "PostgreSQL" not in sentence
    assert {"incdb_up 0", "incdb_healthy 0"} <= {*client.get("/metrics").text.splitlines()}

    (postgres.folder / "standby.signal").touch()
    postgres.start()
    assert client.get("/api/rules").json() == before
    assert client.get("/health").status_code == 200
    assert "incdb_healthy 1" in client.get("/metrics").text
