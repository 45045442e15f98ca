"""For the tests of capture: a shop's tables, and the check that a model equals them."""

import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from unittest import mock

import pytest
from psycopg import sql

from incdb.capture.health import health
from incdb.postgres.database import Database
from tests import oracle

SALES = "SELECT basket, item FROM sales"
PARTITIONED = """
    CREATE TABLE sales (basket int, item text) PARTITION BY RANGE (basket);
    CREATE TABLE one PARTITION OF sales FOR VALUES FROM (1) TO (2);
    CREATE TABLE two PARTITION OF sales FOR VALUES FROM (2) TO (3);
    INSERT INTO sales VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'c')
"""
AS_REPLICA = "SET LOCAL session_replication_role = replica"

also_on_a_query = pytest.mark.parametrize("source", ["sales", f"({SALES})"], ids=["table", "query"])


def health_of(model):
    with model.db.model():
        return health(model.db)


def sell(connection, text, first=1, table="sales"):
    """`ab a` is two baskets, numbered from `first`."""
    for key, items in oracle.parse(text).items():
        for item in sorted(items):
            connection.execute(f"INSERT INTO {table} (basket, item) VALUES (%s, %s)", (key + first - 1, item))


def baskets(shop, model="incdb"):
    query = sql.SQL("SELECT basket, items FROM {}.baskets").format(sql.Identifier(model))
    rows = shop.execute(query).fetchall()
    assert len(dict(rows)) == len(rows)
    return {basket: set(items) for basket, items in rows}


def assert_exact(shop, lines=SALES, model="incdb"):
    """The model's baskets and itemsets are those of the (basket, item) rows that `lines` selects."""
    expected = {
        basket: set(items)
        for basket, items in shop.execute(
            f"SELECT key::text, array_agg(item::text) FROM ({lines}) AS line (key, item)"
            " WHERE key IS NOT NULL AND item IS NOT NULL GROUP BY key"
        )
    }
    assert baskets(shop, model) == expected
    schema = sql.Identifier(model)
    floor, pending = shop.execute(
        sql.SQL("SELECT min_count, pending FROM {}.status").format(schema)
    ).fetchone()
    stored = shop.execute(sql.SQL("SELECT items, count FROM {}.frequent_itemsets").format(schema))
    assert {tuple(items): count for items, count in stored} == oracle.frequent(expected, floor)
    assert pending == 0


def follows(model, shop, change, lines=SALES, *, because=None):
    """Make the change and refresh: the model is exact, and compared the whole source only `because`."""
    shop.execute(change)
    done = model.refresh()
    assert_exact(shop, lines, model.db.schema)
    assert done.reason is None if because is None else because in (done.reason or ""), done.reason
    return done


@contextmanager
def at_each_read(action):
    """Call `action(number)` just before a refresh reads its baskets. Yields the list of those queries."""
    reads, copy_out = [], Database.copy_out

    def interposed(db, query):
        text = query if isinstance(query, str) else query.as_string()
        if " AS stale" in text:
            reads.append(text)
            action(len(reads) - 1)
        return copy_out(db, query)

    with mock.patch.object(Database, "copy_out", interposed):
        yield reads


def in_background(job, *args, **options):
    future = Future()

    def run():
        try:
            future.set_result(job(*args, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def until(shop, query):
    """Wait until the query returns a row."""
    deadline = time.monotonic() + 60
    while shop.execute(query).fetchone() is None:
        assert time.monotonic() < deadline, query
        time.sleep(0.005)


def until_someone_waits(shop, table="sales"):
    until(
        shop,
        f"SELECT FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass"
        " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
    )
