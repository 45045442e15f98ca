"""Tokens open what they should, and a server that connects as the owner shows no basket or customer."""

import os
import pty
import re
import signal
import subprocess
import sys
from itertools import product
from urllib.parse import urlencode

import httpx
import pytest

from incdb.query.arguments import ITEMS
from incdb.server.reader import SERVED
from tests.query.test_plain_reader import OVER_MANY, OWN_TO_A_MODEL, SINGLES
from tests.query.test_plain_reader import reader as reader
from tests.server.shop import AS_STOREFRONT, NO_TOKEN, OPEN, READER, refusal, required

MAY_DIFFER = OWN_TO_A_MODEL | OVER_MANY
SETS = [["p"], ["t"], ["p", "q"], ["t", "u"], ["c", "p", "t"]]
VARIED = {
    **dict.fromkeys(("items", "cart"), SETS),
    "containing": [None, *SETS],
    "antecedent": SETS[:2],
    "consequent": [None, ["q"]],
    **dict.fromkeys(("item", "subject"), (None, "p", "t")),
    "itemsets": ['[["p", "q"], ["t", "u"]]'],
    "kind": ["page", "cart", "instead"],
    "level": [None, "aisle"],
    "min_count": [1],
    "min_support": [0],
    "alpha": [1],
    "since": [None, "2026-01-02"],
}


def variations(question):
    varied = [argument.name for argument in question.arguments if argument.name in VARIED]
    for values in product(*(VARIED[name] for name in varied)):
        given = {name: value for name, value in zip(varied, values, strict=True) if value is not None}
        if "level" in given:
            given |= {name: [*map(str.upper, given[name])] for name in given if question[name].kind is ITEMS}
        yield given


def seen(client, name, given, headers=None):
    response = client.get(f"/api/{name}", params=given, headers=headers)
    if response.status_code != 200:
        return refusal(response)
    answer = response.json()
    rows = [{key: row[key] for key in row if key not in MAY_DIFFER} for row in answer["rows"]]
    return sorted(map(repr, rows)), answer["notes"]


@pytest.mark.parametrize("keep", ["all"])
def test_as_the_owner_it_tells_no_basket_from_none(reader, serve):
    """The two shops differ only in what single baskets hold together."""
    one, other = (serve(model=name) for name in SINGLES)
    for name in OPEN:
        for given in variations(SERVED[name]):
            answer = seen(one, name, given)
            assert answer == seen(other, name, given), (name, given)
            assert answer[0] not in (500, 503)
    assert seen(one, "count_of", {"items": ["p", "q"]})[0] == ["{'count_of': None}"]
    assert seen(one, "count_of", {"items": ["a", "b"]})[0] == ["{'count_of': 4}"]


def test_baskets_and_customers_are_refused_to_the_owner_too(whole_shop, serve):
    client = serve()
    closed = [f"{name}{suffix}" for name in SERVED.keys() - OPEN for suffix in ("", ".csv", ".xlsx")]
    private = [
        f"{name}?{urlencode({key: 1, **required(name)}, doseq=True)}"
        for name, key in product(OPEN, ("baskets", "customer"))
        if key in SERVED[name]
    ]
    assert {"baskets_with", "segment.csv"} <= {*closed} and "recommend?customer=1&cart=gin" in private
    for address in [
        *closed,
        *private,
        "best_rules?since=2026-03-01",
        "by_group?antecedent=gin&since=2026-01-09",
    ]:
        assert refusal(client.get(f"/api/{address}"))[0] == 403, address


def test_only_the_page_and_the_health_check_need_no_token(mined, serve, caplog, capfd):
    mined("ab a")
    client = serve()
    caplog.set_level("INFO", "uvicorn")
    for address in ("/api/rules", "/api/rules.csv", "/api/nothing", "/metrics", "/openapi.json"):
        for header in (
            "",
            "Bearer",
            "Bearer wrong",
            f"Basic {READER}",
            f"Bearer {READER[:-1]}",
            b"Bearer \xe9",
        ):
            response = client.get(address, headers={"Authorization": header}, params={"token": READER})
            assert (refusal(response)[0], response.headers["www-authenticate"]) == (401, "Bearer")
        assert refusal(client.get(address, headers=AS_STOREFRONT))[0] == 403
    assert client.get("/health", headers=NO_TOKEN).json() == {"status": "ok"}
    page = client.get("/", headers=NO_TOKEN)
    assert page.text.lower().startswith("<!doctype html>")
    assert "default-src 'none'" in page.headers["content-security-policy"]

    elsewhere = {"Origin": "https://example.invalid", "Access-Control-Request-Method": "GET"}
    for method in ("GET", "OPTIONS"):
        response = client.request(method, "/api/rules", headers=elsewhere)
        assert not [name for name in response.headers if name.startswith("access-control")]
    logged = [record.getMessage() for record in caplog.records if not record.name.startswith("http")]
    assert READER not in "".join([*logged, *capfd.readouterr()])


def test_the_command_refuses_to_start_unsafely(mined, cli, serve, monkeypatch):
    mined("ab a")
    taken = serve().base_url.port
    for reader_token, storefront_token, arguments, code, words in (
        ("", "", (), 2, "Set INCDB_TOKEN"),
        ("", "secret", (), 2, "Set INCDB_TOKEN"),
        ("secret", "secret", (), 2, "are the same"),
        ("two words", "", (), 2, "no spaces"),
        ("secret", "", ("--host", ""), 2, "--host is"),
        ("secret", "", ("--port", 70_000), 2, "0 to 65535"),
        ("secret", "", ("--port", taken), 1, "Choose another --host or --port"),
        ("secret", "", ("--model", "misspelt"), 1, "The database has 'incdb'"),
    ):
        monkeypatch.setenv("INCDB_TOKEN", reader_token)
        monkeypatch.setenv("INCDB_STOREFRONT_TOKEN", storefront_token)
        done = cli("serve", *arguments)
        assert (done.code, done.out) == (code, "") and words in done.err, done.err


@pytest.mark.parametrize(("given", "stop"), [("", signal.SIGINT), ("secret", signal.SIGTERM)])
def test_on_a_terminal_it_makes_a_token_and_prints_none_that_it_was_given(mined, url, given, stop):
    mined("ab a")
    ours, its = pty.openpty()
    command = [sys.executable, "-m", "incdb", "--db", url, "serve", "--port", "0"]
    environment = os.environ | {"INCDB_TOKEN": given}
    with subprocess.Popen(command, stdout=its, stderr=subprocess.PIPE, env=environment) as process:
        os.close(its)
        try:
            with os.fdopen(ours) as terminal:
                address, made = re.search(
                    r"(http://127.0.0.1:\d+/)(?:#token=(\S+))?", terminal.readline()
                ).groups()
                assert bool(made) != bool(given)
                headers = {"Authorization": f"Bearer {made or given}"}
                assert httpx.get(f"{address}api/count_of", headers=headers, trust_env=False).json()[
                    "rows"
                ] == [{"count_of": 2}]
        finally:
            process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == (b"", 0)


@pytest.mark.parametrize("runs_as", ["owner", "storefront", "reader and storefront"])
def test_the_storefronts_token_gets_a_customers_own_offers(whole_shop, shop, role, serve, url, runs_as):
    if runs_as != "owner":
        own = role("server")
        for level in runs_as.split(" and "):
            whole_shop.grant(own.name, storefront=level == "storefront")
        url = own.url
    client = serve(url)
    for given, call in (
        ("kind=again&customer=7", "'again', customer => '7'"),
        ("kind=again&customer=nobody&names=true", "'again', customer => 'nobody'"),
        ("kind=page&items=gin&exclude=tea&top=100&names=true", "'page', '{gin}', 100, exclude => '{tea}'"),
    ):
        rows = [row for (row,) in shop.execute(f"SELECT to_json(offer) FROM incdb.offers({call}) AS offer")]
        assert bool(rows) != ("nobody" in given)
        assert client.get(f"/api/offers?{given}", headers=AS_STOREFRONT).json() == {
            "knowledge_date": whole_shop.status().knowledge_date.isoformat(),
            "rows": rows,
            "notes": [],
        }
    assert refusal(client.get("/api/offers?kind=again&customer=7"))[0] == 403
    assert refusal(client.get("/api/offers?kind=page&top=101", headers=AS_STOREFRONT))[0] == 422


def test_under_a_storefronts_role_it_gives_what_that_may_see(mined, role, serve):
    storefront, model = role("storefront"), mined("ab ab a")
    client = serve(storefront.url)
    assert refusal(client.get("/api/offers?kind=page"))[0] == 403
    model.grant(storefront.name, storefront=True)

    assert client.get("/health").status_code == 200
    assert client.get("/api/health").json()["rows"][0]["health"] == "ok"
    metrics = client.get("/metrics").text
    assert (
        "incdb_healthy 1\n" in metrics and "incdb_lag_seconds 0" in metrics and "incdb_baskets" not in metrics
    )
    assert {path for path in client.get("/openapi.json").json()["paths"] if path.startswith("/api/")} == {
        f"/api/{name}{suffix}" for name in ("health", "offers") for suffix in ("", ".csv", ".xlsx")
    }
    assert [refusal(client.get(f"/api/{name}"))[0] for name in ("rules", "status")] == [403, 403]


def test_naming_a_customer_shows_no_one_elses_basket(mined, serve):
    model = mined("xy x ab ab", customer="basket")
    assert ("y", "cart") in [(offer.item, offer.reason) for offer in model.offers("cart", "x", customer=3)]
    offers = serve().get("/api/offers?kind=cart&items=x&customer=3", headers=AS_STOREFRONT).json()["rows"]
    assert {offer["item"]: offer["reason"] for offer in offers} == {"a": "cart", "b": "cart", "y": "popular"}
