"""A model's whole life, in databases whose settings and encodings are not the usual ones."""

import threading

import psycopg
from psycopg.conninfo import make_conninfo

import incdb
from tests.shops import follows

UNUSUAL = {
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "iso_8601",
    "TimeZone": "Pacific/Chatham",
    "extra_float_digits": "0",
    "standard_conforming_strings": "off",
    "quote_all_identifiers": "on",
    "array_nulls": "off",
    "bytea_output": "escape",
    "client_min_messages": "error",
    "default_transaction_isolation": "serializable",
    "search_path": "nowhere",
}


def run_commands(command_line, url, tmp_path, item):
    for command in (
        *("refresh --full", "status", "verify", "itemsets", "rules --significant", f"recommend {item}"),
        *(f"report {tmp_path / 'report.html'}", "view create kept --materialized", "view refresh kept"),
        *("grant public", "set --keep closed", "upgrade", "verify", "detach --yes"),
    ):
        done = command_line("--db", url, *command.split())
        assert done.code == 0, (command, done.err)


def test_every_command_works_under_unusual_settings(url, shop, model, command_line, tmp_path):
    for name, value in UNUSUAL.items():
        shop.execute(f"ALTER DATABASE {shop.info.dbname} SET {name} = '{value}'")
    shop.execute(r"""
        CREATE TABLE sales (basket int, item text, sold timestamptz DEFAULT now());
        INSERT INTO sales VALUES (1, 'a'), (1, 'b\'), (2, 'a'), (2, 'b\'), (3, 'NULL')
    """)
    model.attach(
        "public.sales", basket="basket", item="item", time="sold", window="9 days", min_support=2 / 3
    )
    for item in "cd":
        assert follows(model, shop, f"INSERT INTO sales VALUES (3, '{item}')").min_count == 2

    shop.execute("INSERT INTO sales VALUES (3, 'e')")
    stop = threading.Event()
    model.watch(lambda _: stop.set(), stop)
    assert model.status().pending == 0
    run_commands(command_line, url, tmp_path, "a")


def test_every_command_works_in_a_multibyte_encoding(url, shop, command_line, tmp_path):
    name = f"{shop.info.dbname}_euc_jp"
    shop.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING EUC_JP LOCALE 'C'")
    try:
        url = make_conninfo(url, dbname=name)
        with psycopg.connect(url, autocommit=True) as own, incdb.connect(url) as model:
            own.execute("CREATE TABLE 売上 (伝票 text, 商品 text, 分類 text)")
            own.execute("INSERT INTO 売上 VALUES ('一', '茶', '飲料'), ('一', '餅', '穀物')")
            model.attach("売上", basket="伝票", item="商品", where="商品 <> '袋'", names="売上(商品,分類)")
            lines = "SELECT 伝票, 商品 FROM 売上 WHERE 商品 <> '袋'"
            follows(model, own, "INSERT INTO 売上 VALUES ('二', '茶'), ('二', '袋')", lines)
            follows(model, own, "ALTER TABLE 売上 DISABLE TRIGGER USER", lines, because="売上")
            assert model.names(["茶"]) == ["飲料"]
        run_commands(command_line, url, tmp_path, "茶")
    finally:
        shop.execute(f"DROP DATABASE {name} WITH (FORCE)")
