"""A reader without --baskets cannot tell which items one basket holds together.

Two shops differ only in that. Everything that the reader may use must answer alike for both.
"""

from itertools import product

import psycopg
import pytest

import incdb
from tests import oracle
from tests.questions import either_store

COMMON = "ab ab abc abc cd cd ap ap aq aq br br bs bs p q r s"
SINGLES = {"one": "pq rs tu vw cpt dsv", "other": "ps rq tw vu csv dpt"}
SETS = ["{p}", "{t}", "{p,q}", "{t,u}", "{c,p,t}"]
ARGUMENTS = {
    "items": SETS,
    "antecedent": SETS[:2],
    "consequent": [None, "{q}"],
    "containing": [None, *SETS],
    "cart": SETS,
    "itemsets": ['[["p", "q"], ["t", "u"]]'],
    "item": [None, "p", "t"],
    "level": [None, "aisle"],
    "min_count": [1],
    "min_support": [0],
    "alpha": [1],
    "option": ["value"],
    "category": ["P"],
    "within": [None, "P"],
    "since": [None, "2026-01-02"],
    "subject": [None, "p", "t"],
    "kind": ["page", "cart", "instead"],
}
USABLE = """
    SELECT relname, NULL FROM pg_class
    WHERE relnamespace = 'one'::regnamespace AND relkind IN ('r', 'v', 'm')
        AND has_table_privilege(oid, 'SELECT') AND relname NOT IN ('incdb_object', 'incdb_version')
    UNION ALL
    SELECT proname, coalesce(proargnames[:pronargs], '{}') FROM pg_proc
    WHERE pronamespace = 'one'::regnamespace AND prosecdef AND has_function_privilege(oid, 'EXECUTE')
"""
OWN_TO_A_MODEL = {"knowledge_date", "duration", "lag", "health"}
OVER_MANY = {"shared_customers", "basket_value"}
"""These differ between the twins, but cover all trips of some customers, or all baskets of a product."""


@pytest.fixture
def reader(shop, url, role, keep):
    reader = role("reader")
    shop.execute(
        "CREATE TABLE products AS SELECT chr(n) AS item, upper(chr(n)) AS aisle"
        " FROM generate_series(97, 122) AS n"
    )
    for name, singles in SINGLES.items():
        shop.execute(f"CREATE TABLE {name} (basket int, item text, customer int, day date, store text)")
        lines = [
            # The baskets that differ have one store and one day, and each its own customer.
            (key, item, key if key > 18 else key % 3, f"2026-01-0{min(key // 6, 3) + 1}", "xy"[key > 9])
            for key, items in oracle.parse(f"{COMMON} {singles}").items()
            for item in sorted(items)
        ]
        shop.cursor().executemany(f"INSERT INTO {name} VALUES (%s, %s, %s, %s, %s)", lines)
        with incdb.connect(url, name) as model:
            model.attach(
                f"public.{name}",
                basket="basket",
                item="item",
                keep=keep,
                value="ascii(item)",
                customer="customer",
                time="day",
                group="store",
                categories="products(item, aisle)",
            )
            model.create_view("live", min_count=1)
            model.create_view("saved", materialized=True, of="maximal_itemsets", min_count=1)
            model.grant(reader.name)
    return reader


def answer(connection, source):
    try:
        cursor = connection.execute(f"SELECT * FROM {source}")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidParameterValue) as refusal:
        return refusal.diag.message_primary
    kept = [
        place
        for place, column in enumerate(cursor.description)
        if column.name not in OWN_TO_A_MODEL | OVER_MANY
    ]
    return [[row[place] for place in kept] for row in cursor]


def sources(connection):
    for name, arguments in connection.execute(USABLE).fetchall():
        if arguments is None:
            yield name
            continue
        varied = [argument for argument in arguments if argument in ARGUMENTS]
        for values in product(*(ARGUMENTS[argument] for argument in varied)):
            given = {name: value for name, value in zip(varied, values, strict=True) if value is not None}
            if "level" in given:
                given = {
                    name: value.upper() if value in [*SETS, "{q}"] else value for name, value in given.items()
                }
            yield f"{name}({', '.join(f'{argument} => {str(value)!r}' for argument, value in given.items())})"


@either_store
def test_nothing_open_to_a_reader_tells_one_basket_from_none(reader, shop):
    with psycopg.connect(reader.url, autocommit=True) as connection:
        answers = {
            source: [answer(connection, f"{model}.{source}") for model in SINGLES]
            for source in sources(connection)
        }
        assert {"rules", "live", "saved", "count_of(items => '{p,q}')"} <= answers.keys()
        assert answers["count_of(items => '{p,q}')"] == [[[None]], [[None]]]
        assert answers["count_of(items => '{p}')"] == [[[5]], [[5]]]
        for alike in answers.values():
            assert not isinstance(alike[0], str) or "--baskets" in alike[0], alike
        differing = {
            source: (one, other)
            for source, (one, other) in answers.items()
            if sorted(map(repr, one)) != sorted(map(repr, other))
        }
        assert not differing, "\n".join(map(str, differing.items()))

        # A function of the reader's own, as a condition, sees the rows before a view's conditions do.
        seen = []
        connection.add_notice_handler(lambda notice: seen.append(notice.message_primary))
        connection.execute(
            "CREATE FUNCTION pg_temp.note(text[]) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.001"
            " AS $$BEGIN RAISE NOTICE '%', $1; RETURN true; END$$"
        )
        connection.execute("SELECT * FROM one.frequent_itemsets WHERE pg_temp.note(items)")
        connection.execute("SELECT * FROM one.rules WHERE pg_temp.note(antecedent)")
        assert "{a,b}" in seen
        assert "{p,t}" not in seen

    fewest = "SELECT min(count) FROM one.rules UNION ALL SELECT min(count) FROM one.live"
    assert shop.execute(fewest).fetchall() == [(1,), (1,)]
    shop.execute(f"SET ROLE {reader.name}")
    assert shop.execute(fewest).fetchall() == [(2,), (2,)]
