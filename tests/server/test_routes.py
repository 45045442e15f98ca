"""Every route gives what its SQL gives, in each format, and OpenAPI describes it."""

import csv
import io
import json
import subprocess
import sys

import jsonschema
import openpyxl
import pytest
from psycopg import sql

from incdb.query.columns import column
from tests.server.shop import OPEN, refusal, required

VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'incdb'"
# An address, and SQL written for it by hand.
WITH_ARGUMENTS = {
    "rules?min_count=30&min_lift=1.1&containing=gin&containing=tonic&order_by=lift&top=3": """
        rules(min_count => 30, containing => '{gin,tonic}') WHERE lift >= 1.1
        ORDER BY lift DESC, count DESC, antecedent COLLATE "C" LIMIT 3""",
    "best_rules?groups=north&since=2026-01-05&until=2026-02-20": """
        best_rules(groups => '{north}', since => '2026-01-05', until => '2026-02-20')""",
    "companions?item=gin&level=aisle&top=2": "companions('gin', top => 2, level => 'aisle')",
    "trend?antecedent=gin&consequent=tonic&every=month": "trend('{gin}', '{tonic}', every => 'month')",
    "recommend?cart=gin&among=tea&among=tonic": "recommend('{gin}', among => '{tea,tonic}')",
    "recommend": "recommend('{}')",
    "item_counts?level=aisle": """
        (SELECT item, count, value, net_value FROM item_counts WHERE level = 'aisle' ORDER BY 2 DESC) AS _""",
}
HOSTILE = [
    "<script>alert(1)</script>",
    '=HYPERLINK("http://example.invalid")',
    "'; DROP TABLE sales; --",
    'a"b\\c,{d}',
    "x\r\nSet-Cookie: a=b",
    "%s $1 {} &top=1",
    "4710085120628",
    "牛乳\u202e",
]


def strict(response):
    assert response.status_code == 200, response.text
    return json.loads(response.text, parse_constant=pytest.fail)


def in_sql(shop, source):
    """As PostgreSQL's own JSON."""
    shop.execute("SET search_path = incdb; SET incdb.plain_reader = on")
    query = sql.SQL("SELECT to_json(answer) FROM (SELECT * FROM {}) AS answer").format(source)
    return [row for (row,) in shop.execute(query)]


def sheet_of(response, name="incdb"):
    assert response.status_code == 200, response.text
    return openpyxl.load_workbook(io.BytesIO(response.content))[name]


def test_every_question_equals_its_sql_in_each_format_and_fits_its_description(whole_shop, shop, serve):
    client = serve()
    paths = strict(client.get("/openapi.json"))["paths"]
    routes = {f"/api/{name}{suffix}" for name in OPEN for suffix in ("", ".csv", ".xlsx")}
    assert paths.keys() == routes | {"/", "/health", "/metrics", "/openapi.json"}
    views = {name for (name,) in shop.execute(VIEWS)}
    knowledge_date = whole_shop.status().knowledge_date.isoformat()
    filled = 0
    for name in OPEN:
        given = required(name)
        answer = strict(client.get(f"/api/{name}", params=given))
        assert answer["knowledge_date"] == knowledge_date
        arguments = sql.SQL(", ").join(sql.SQL(f"{key} => {{}}").format(given[key]) for key in given)
        call = sql.SQL(f"{name}({{}})").format(arguments)
        if name == "item_counts":
            call = sql.SQL("(SELECT item, count, value, net_value FROM item_counts WHERE level IS NULL) AS _")
        elif name in views:
            call = sql.Identifier(name)
        expected, rows = in_sql(shop, call), answer["rows"]
        assert sorted(map(comparable, rows)) == sorted(map(comparable, expected)), name
        filled += bool(rows)

        described = paths[f"/api/{name}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        described["properties"]["rows"]["items"]["additionalProperties"] = False
        jsonschema.validate(strict(client.get(f"/api/{name}", params={**given, "names": True})), described)

        header, *lines = csv.reader(io.StringIO(client.get(f"/api/{name}.csv", params=given).text))
        assert header == described["properties"]["rows"]["items"]["required"] or not rows, name
        assert len(lines) == len(rows) == sheet_of(client.get(f"/api/{name}.xlsx", params=given)).max_row - 1
    assert filled > len(OPEN) * 3 // 4


def comparable(row):
    """PostgreSQL writes 1.0 as 1, an interval as text, and a time without its last zeros."""

    def plain(name, value):
        if column(name).kind in ("seconds", "moment"):
            return (value and str(value)[:19] * (column(name).kind == "moment")) or ""
        return float(value) if isinstance(value, int) else value

    return repr([(name, plain(name, value)) for name, value in row.items()])


def test_arguments_reach_the_sql_and_the_order_is_kept(whole_shop, shop, serve):
    client = serve()
    for address, source in WITH_ARGUMENTS.items():
        rows = strict(client.get(f"/api/{address}"))["rows"]
        assert rows == in_sql(shop, sql.SQL(source.replace("{", "{{").replace("}", "}}")).format()), address
        assert rows or address == "recommend"


def test_names_are_added_on_request_and_notes_say_what_is_missing(whole_shop, serve):
    client = serve()
    cut = strict(client.get("/api/item_counts?top=1&names=true"))
    assert [(row["item"], row["name"]) for row in cut["rows"]] == [("tonic", "Tonic")]
    assert cut["notes"] == ["These are the first 1. For more, give a higher top."]
    assert strict(client.get("/api/item_counts?top=8"))["notes"] == []
    assert "most frequent of that kind" in strict(client.get("/api/rules?min_count=599"))["notes"][0]
    notes = [cell.value for cell in sheet_of(client.get("/api/item_counts.xlsx?top=1"), "Notes")["A"]]
    assert notes[0].startswith("Updated on 20") and notes[1:] == cut["notes"]


def test_a_workbook_shows_a_share_as_a_percentage_and_keeps_its_digits(mined, serve):
    mined("ab ab a")
    header, row = sheet_of(serve().get("/api/rules.xlsx?top=1")).iter_rows()
    support = row[[cell.value for cell in header].index(column("support").heading)]
    assert (support.value, support.number_format) == (pytest.approx(2 / 3, abs=1e-15), "0.00%")


def test_hostile_names_stay_text(shop, model, serve):
    shop.execute("CREATE TABLE sales (basket int, item text, name text)")
    lines = [(basket, text, text) for basket in range(3) for text in HOSTILE]
    shop.cursor().executemany("INSERT INTO sales VALUES (%s, %s, %s)", lines)
    model.attach("sales", "basket", "item", names="sales(item, name)")
    client = serve()

    listed = client.get("/api/item_counts?names=true")
    assert sorted((row["item"], row["name"]) for row in strict(listed)["rows"]) == sorted(
        zip(HOSTILE, HOSTILE, strict=True)
    )
    assert (listed.headers["content-type"], listed.headers["x-content-type-options"]) == (
        "application/json",
        "nosniff",
    )
    for text in HOSTILE:
        assert strict(client.get("/api/count_of", params={"items": text}))["rows"] == [{"count_of": 3}]
        download = client.get("/api/companions.csv", params={"item": text})
        assert download.headers["content-disposition"] == 'attachment; filename="companions.csv"'
        assert "set-cookie" not in download.headers
        assert refusal(client.get("/api/rules", params={text: 1}))[0] == 400
        assert text not in client.get("/").text + client.get("/metrics").text

    codes = [line[0] for line in csv.reader(io.StringIO(client.get("/api/item_counts.csv").text, newline=""))]
    assert sorted(codes[1:]) == sorted(f"'{text}" if text[0] == "=" else text for text in HOSTILE)
    header, *rows = sheet_of(client.get("/api/item_counts.xlsx")).iter_rows()
    assert [cell.value for cell in header] == [column(name).heading for name in ("name", "count", "item")]
    assert {cell.data_type for row in rows for cell in (row[0], row[-1])} == {"s"}
    assert {*HOSTILE[:4], "4710085120628"} <= {row[-1].value for row in rows}


def test_a_wrong_request_is_told_its_cause(mined, serve):
    mined("ab ab a")
    client = serve()
    for address, (status, words) in {
        "/api/rules?top=many": (400, "top is a whole number, not 'many'"),
        "/api/rules?top=": (400, "whole number"),
        "/api/rules?top=-1": (400, "from 0"),
        f"/api/rules?top={'9' * 5000}": (400, "whole number"),
        "/api/rules?top=1&top=2": (400, "one value"),
        "/api/rules?min_lift=nan": (400, "is a number"),
        "/api/rules?min_support=2": (400, "fraction"),
        "/api/rules?measures=yes": (400, "true, false"),
        "/api/rules?order_by=1;SELECT": (400, "is one of"),
        "/api/rules?since=31/12/2025": (400, "2024-03-31"),
        "/api/rules?notes=false": (400, "not notes"),
        "/api/count_of?items=a%00": (400, "NUL"),
        "/api/count_of?items=%ff": (400, "UTF-8"),
        "/api/are_habits": (400, "needs the argument itemsets"),
        "/api/are_habits?itemsets=[": (400, "json"),
        "/api/sql": (404, "/openapi.json"),
        "/api/rules.pdf": (404, "'rules.pdf'"),
        "/api/rules/": (404, "/openapi.json"),
        "/api/trend?antecedent=a": (422, "incdb set --time"),
        "/api/count_of?" + "&".join(["items=a"] * 1001): (422, "1,000 values"),
        "/api/count_of?items=" + "a" * 32_000: (422, "32,000 bytes"),
    }.items():
        found, sentence = refusal(client.get(address))
        assert found == status and words in sentence, (address, found, sentence)
    assert refusal(client.post("/api/rules"))[0] == 405


def test_metrics_follow_the_model_and_count_requests(mined, shop, serve):
    model, client = mined("ab ab a"), serve()

    def metrics():
        lines = client.get("/metrics").text.splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")}

    client.get("/api/rules"), client.get("/api/rules.csv"), client.get("/api/anything")
    assert {
        "incdb_up": 1,
        "incdb_healthy": 1,
        "incdb_lag_seconds": 0,
        "incdb_baskets": 3,
        "incdb_knowledge_date_seconds": model.status().knowledge_date.timestamp(),
        'incdb_requests_total{route="/api/rules",status="200"}': 2,
        'incdb_requests_total{route="/api/{file}",status="404"}': 1,
    }.items() <= metrics().items()
    shop.execute("INSERT INTO sales VALUES (4, 'a')")
    assert metrics()["incdb_lag_seconds"] > 0 and metrics()["incdb_pending"] == 1
    shop.execute("ALTER TABLE sales RENAME item TO sku")
    assert (metrics()["incdb_up"], metrics()["incdb_healthy"]) == (1, 0)


def test_other_commands_import_nothing_of_the_server():
    code = "import sys, incdb.cli; incdb.cli.parser(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "incdb.cli.serve" in modules
    assert not {"incdb.server", "starlette", "uvicorn", "openpyxl"} & set(modules)
